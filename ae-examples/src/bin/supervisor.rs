//! Keeps shell commands running, and prints their output: pipes in a table, and signals. After
//! SIGTERM or Ctrl-C, `run` returns by itself, once the children and their pipes have ended.
//!
//! ```sh
//! cargo run -p ae-examples --bin supervisor 'date; sleep 2' 'exec sleep 1000'
//! ```
//!
//! Children have 10 s to end after SIGTERM, or `--grace SECONDS`. Printing blocks, so a stalled
//! reader of our output stalls us too.

use std::error::Error;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ae::net::{self, ConnectionId, Connections, Handler, Input, Stream};
use ae::{EventLoop, Next, Signal, Signals};
use lexopt::prelude::*;
use nix::sys::signal::{self, SIGKILL, SIGTERM};
use nix::unistd::Pid;

const USAGE: &str = "usage: supervisor [--grace SECONDS] COMMAND...";
/// A longer line is printed in pieces.
const LONGEST_LINE: usize = 4096;
const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Supervisor {
    services: Vec<Service>,
    /// Each with the prefix for its lines.
    pipes: Connections<String>,
    is_stopping: bool,
}

#[derive(Default)]
struct Service {
    command: String,
    running: Option<(Child, Instant)>,
    back_off: Duration,
}

/// A failure is ignored: a panic over a closed output would leave the children with no supervisor.
fn print(prefix: &str, line: &[u8]) {
    let _ = io::stdout().write_all(&[prefix.as_bytes(), b": ", line, b"\n"].concat());
}

fn log(index: usize, event: &str) {
    print(&index.to_string(), event.as_bytes());
}

/// Each child leads a process group, so this reaches what it has started too.
fn signal_group(child: &Child, signal: signal::Signal) {
    let _ = signal::killpg(Pid::from_raw(child.id().cast_signed()), signal);
}

impl Supervisor {
    fn start(&mut self, el: &mut EventLoop<Self>, index: usize) {
        match self.spawn(el, index) {
            Ok(child) => self.services[index].running = Some((child, el.now())),
            Err(error) => self.restart_later(el, index, &format!("could not start: {error}")),
        }
    }

    /// The child comes last, so that no failure can leave it running unwatched.
    fn spawn(&mut self, el: &mut EventLoop<Self>, index: usize) -> io::Result<Child> {
        let mut pipe = |name| {
            let (reader, writer) = io::pipe()?;
            let stream = Stream::from_fd(reader)?;
            self.pipes.add(el, stream, format!("{index} {name}"))?;
            io::Result::Ok(writer)
        };
        let mut shell = Command::new("sh");
        shell.args(["-c", &self.services[index].command]);
        shell.stdout(pipe("out")?).stderr(pipe("err")?);
        shell.stdin(Stdio::null()).process_group(0).spawn()
    }

    /// Signals merge, so one SIGCHLD may stand for several children.
    fn reap(&mut self, el: &mut EventLoop<Self>) {
        for index in 0..self.services.len() {
            let service = &mut self.services[index];
            if let Some((child, started)) = &mut service.running
                && let Ok(Some(status)) = child.try_wait()
            {
                // What it left behind would pile up, and hold its pipes open.
                signal_group(child, SIGKILL);
                if el.now() - *started > LONGEST_BACK_OFF {
                    service.back_off = Duration::ZERO;
                }
                service.running = None;
                self.restart_later(el, index, &status.to_string());
            }
        }
    }

    fn restart_later(&mut self, el: &mut EventLoop<Self>, index: usize, cause: &str) {
        if self.is_stopping {
            return log(index, cause);
        }
        let back_off = &mut self.services[index].back_off;
        *back_off = (*back_off * 2).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
        log(index, &format!("{cause}; restarting in {back_off:?}"));
        after(el, *back_off, move |el, supervisor| {
            if !supervisor.is_stopping {
                supervisor.start(el, index);
            }
        });
    }

    /// Asks the children to end, and kills those that have not after `grace`.
    fn shut_down(&mut self, el: &mut EventLoop<Self>, grace: Duration) {
        self.is_stopping = true;
        self.children().for_each(|it| signal_group(it, SIGTERM));
        after(el, grace, |el, this| {
            this.children().for_each(|it| signal_group(it, SIGKILL));
            // A process that has left its group could hold a pipe open for ever.
            after(el, TIME_TO_DRAIN, |el, _| el.stop());
        });
    }

    fn children(&self) -> impl Iterator<Item = &Child> {
        let running = self.services.iter().filter_map(|it| it.running.as_ref());
        running.map(|(child, _)| child)
    }
}

/// The timer is in the background, so the program can end without waiting for it.
fn after<S>(
    el: &mut EventLoop<S>,
    delay: Duration,
    act: impl Fn(&mut EventLoop<S>, &mut S) + 'static,
) {
    let timer = el.create_time_event(delay, move |el, state, _| {
        act(el, state);
        Next::Stop
    });
    el.set_time_event_background(timer, true);
}

impl Handler for Supervisor {
    type Data = String;

    fn connections(&mut self) -> &mut Connections<String> {
        &mut self.pipes
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        while let Some(prefix) = self.pipes.data(id) {
            let (length, ending) = match input.iter().position(|&byte| byte == b'\n') {
                Some(end @ ..=LONGEST_LINE) => (end, 1),
                _ if input.len() > LONGEST_LINE => (LONGEST_LINE, 0),
                _ => return,
            };
            print(prefix, &input[..length]);
            input.consume(length + ending);
        }
    }

    fn on_eof(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        let last_line = self.pipes.take_unconsumed(id);
        if let Some(prefix) = self.pipes.data(id).filter(|_| !last_line.is_empty()) {
            print(prefix, &last_line);
        }
        self.pipes.close(id);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut el, mut supervisor) = (EventLoop::new()?, Supervisor::default());
    let (mut args, mut grace) = (lexopt::Parser::from_env(), Duration::from_secs(10));
    while let Some(arg) = args.next()? {
        match arg {
            Long("grace") => grace = Duration::from_secs(args.value()?.parse()?),
            Value(command) => supervisor.services.push(Service {
                command: command.string()?,
                ..Service::default()
            }),
            _ => return Err(USAGE.into()),
        }
    }
    if supervisor.services.is_empty() {
        return Err(USAGE.into());
    }

    // Until it ends, this watch keeps the loop alive.
    let endings = [Signal::TERM, Signal::INT, Signal::HUP];
    Signals::watch_until(
        &mut el,
        &endings,
        move |el, supervisor: &mut Supervisor, _| {
            supervisor.shut_down(el, grace);
            ControlFlow::Break(())
        },
    )?;
    // It is watched before any child starts, or a quick exit would be missed.
    let exits = Signals::watch(&mut el, &[Signal::CHLD], |el, state, _| state.reap(el))?;
    el.set_before_sleep(move |el, supervisor| {
        net::flush(el, supervisor);
        // A child may close its pipes and live on, so this watch must wait for the last one.
        exits.set_background(el, supervisor.children().next().is_none());
    });

    for index in 0..supervisor.services.len() {
        supervisor.start(&mut el, index);
    }
    Ok(el.run(&mut supervisor)?)
}
