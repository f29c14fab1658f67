//! Random programs, whose every callback makes random calls, checked step by step against a model.

mod model;

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::rc::{Rc, Weak};

use ae::backend::Simulated;
use ae::{Backend, EventLoop, Flags, Interest, Next, TimerId};
use fastrand::Rng;

use crate::support::{BOTH, NONE, READ, WRITE, ms, pair};
use model::{Callback, File, Timers};

on_every_backend!(random_programs_follow_the_model);

const SEEDS: u64 = 150;
const SOCKETS: usize = 4;
const DEEPEST: usize = 3;

type Loop = EventLoop<Program>;

struct Program {
    random: Rng,
    clock: Simulated,
    sockets: [(Rc<UnixStream>, UnixStream); SOCKETS],
    files: [File; SOCKETS],
    timers: Timers,
    ids: Vec<(Callback, TimerId)>,
    /// Each callback holds one, which shows whether it has been dropped.
    tokens: Vec<Weak<()>>,
    running: Vec<Callback>,
    iterations: Vec<Iteration>,
    total_calls: usize,
}

struct Iteration {
    calls: usize,
    has_timers_to_collect: bool,
}

fn random_programs_follow_the_model(backend: Box<dyn Backend>) {
    let clock = Simulated::over(backend);
    let mut total_calls = 0;
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut el = Loop::with_backend(Box::new(clock.clone()));
        let mut program = Program::new(seed, clock.clone());
        for _ in 0..25 {
            program.act(&mut el, 4);
            program.toggle_data();
            program.iterate(&mut el);
        }
        // The backend goes on to the next seed.
        for (socket, _) in &program.sockets {
            el.delete_file_event(socket, BOTH);
        }
        drop(el);
        assert!(program.tokens.iter().all(|token| token.strong_count() == 0));
        total_calls += program.total_calls;
    }
    assert!(total_calls > 10_000, "only {total_calls} calls");
}

impl Program {
    fn new(seed: u64, clock: Simulated) -> Self {
        Self {
            random: Rng::with_seed(seed),
            clock,
            sockets: std::array::from_fn(|_| pair()),
            files: Default::default(),
            timers: Timers::default(),
            ids: Vec::new(),
            tokens: Vec::new(),
            running: Vec::new(),
            iterations: Vec::new(),
            total_calls: 0,
        }
    }

    fn toggle_data(&mut self) {
        let index = self.random.usize(..SOCKETS);
        let ((socket, peer), file) = (&mut self.sockets[index], &mut self.files[index]);
        file.has_data = !file.has_data;
        if file.has_data {
            peer.write_all(b"x").unwrap();
        } else {
            (&**socket).read_exact(&mut [0]).unwrap();
        }
    }

    fn iterate(&mut self, el: &mut Loop) {
        let choices = [
            Flags::ALL_EVENTS,
            Flags::ALL_EVENTS,
            Flags::FILE_EVENTS,
            Flags::TIME_EVENTS,
        ];
        let flags = self.random.choice(choices).unwrap();
        let (files, timers) = (
            flags.contains(Flags::FILE_EVENTS),
            flags.contains(Flags::TIME_EVENTS),
        );
        for file in &mut self.files {
            file.owed &= file.watched(&self.running);
            if files {
                file.poll(&self.running);
            }
        }
        self.iterations.push(Iteration {
            calls: 0,
            has_timers_to_collect: timers,
        });
        let calls = el.process_events(self, flags | Flags::DONT_WAIT).unwrap();
        self.collect_timers();
        assert_eq!(calls, self.iterations.pop().unwrap().calls);
        assert!(!files || self.files.iter().all(|file| file.owed.is_empty()));
        assert!(!timers || self.timers.due.is_empty());
    }

    fn collect_timers(&mut self) {
        if std::mem::take(&mut self.iterations.last_mut().unwrap().has_timers_to_collect) {
            self.timers.collect(self.clock.elapsed(), &self.running);
        }
    }

    fn be_called(&mut self, el: &mut Loop, callback: Callback) {
        assert!(!self.running.contains(&callback));
        self.iterations.last_mut().unwrap().calls += 1;
        self.total_calls += 1;
        self.running.push(callback);
        self.act(el, 2);
        if self.iterations.len() < DEEPEST && self.random.u8(..5) == 0 {
            self.iterate(el);
            self.act(el, 1);
        }
        self.running.pop();
    }

    fn act(&mut self, el: &mut Loop, most: usize) {
        for _ in 0..self.random.usize(..=most) {
            if self.random.bool() {
                self.act_on_a_file(el);
            } else {
                self.act_on_a_timer(el);
            }
            self.check_who_is_alive();
        }
    }

    fn act_on_a_file(&mut self, el: &mut Loop) {
        let index = self.random.usize(..SOCKETS);
        let socket = self.sockets[index].0.clone();
        let directions = self.random.choice([READ, WRITE, BOTH]).unwrap();
        // The order of an fd's two calls is settled before the first, so only the top level sets it.
        let with_barrier = self.running.is_empty() && self.random.u8(..3) == 0;
        let interest = directions
            | if with_barrier {
                Interest::BARRIER
            } else {
                NONE
            };
        let is_registered = self.files[index].is_registered();
        match self.random.u8(..7) {
            0..3 => {
                let (me, token) = self.new_callback();
                self.files[index].create(interest, me);
                el.create_file_event(socket.clone(), interest, move |el, program, _, ready| {
                    let _held = &token;
                    program.files[index].check_call(me, ready);
                    program.be_called(el, me);
                })
                .unwrap();
            }
            3 => {
                self.files[index].delete(directions);
                el.delete_file_event(&socket, directions);
            }
            4 | 5 => {
                let interest = if self.random.u8(..4) == 0 {
                    NONE
                } else {
                    interest
                };
                assert_eq!(el.set_interest(&socket, interest).is_ok(), is_registered);
                if is_registered {
                    self.files[index].set_interest(interest);
                }
            }
            _ => {
                el.mark_ready(&socket, directions);
                self.files[index].marked |= if is_registered { directions } else { NONE };
            }
        }
        assert_eq!(el.interest(&socket), self.files[index].interest);
    }

    fn act_on_a_timer(&mut self, el: &mut Loop) {
        // Few values, so that deadlines tie, and some seconds apart, to use the timing wheel.
        let delay = ms(700 * self.random.u64(..4));
        let deadline = self.clock.elapsed() + delay;
        let recent = &self.ids[self.ids.len().saturating_sub(8)..];
        match (self.random.u8(..5), self.random.choice(recent)) {
            (0, _) => self.clock.advance(delay),
            (1, Some(&(timer, id))) => {
                assert_eq!(el.delete_time_event(id), self.timers.delete(timer))
            }
            (2, Some(&(timer, id))) => {
                assert_eq!(
                    el.reset_time_event(id, delay),
                    self.timers.reset(timer, deadline)
                );
            }
            _ => {
                let (me, token) = self.new_callback();
                self.timers.create(me, deadline);
                let id = el.create_time_event(delay, move |el, program, _| {
                    let _held = &token;
                    program.collect_timers();
                    assert_eq!(program.timers.due.pop_front(), Some(me));
                    program.be_called(el, me);
                    let choices = [Next::Stop, Next::Stop, Next::After(delay)];
                    let next = program.random.choice(choices).unwrap();
                    program.timers.finish(me, next, program.clock.elapsed());
                    next
                });
                self.ids.push((me, id));
            }
        }
    }

    fn new_callback(&mut self) -> (Callback, Rc<()>) {
        let token = Rc::new(());
        self.tokens.push(Rc::downgrade(&token));
        (self.tokens.len() - 1, token)
    }

    fn check_who_is_alive(&self) {
        let mut expected = vec![false; self.tokens.len()];
        let owners = self
            .files
            .iter()
            .flat_map(|file| file.owners.iter().flatten());
        for &callback in owners.chain(&self.timers.alive).chain(&self.running) {
            expected[callback] = true;
        }
        assert!(
            self.tokens
                .iter()
                .map(|token| token.strong_count() > 0)
                .eq(expected)
        );
    }
}
