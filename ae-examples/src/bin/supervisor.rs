//! Keeps shell commands running: pipes in one table, a control socket in another, and signals.
//! Nothing calls `stop`. After SIGTERM or Ctrl-C, `run` returns once nothing is left to wait for.
//!
//! ```sh
//! cargo run -p ae-examples --bin supervisor control.sock 'date; sleep 2' 'exec sleep 1000'
//! echo status | nc -U control.sock
//! ```
//!
//! Only our own user may ask for the status, or the one that `--admin UID` names. Children have
//! 10 s to end after SIGTERM, or `--grace SECONDS`. Printing blocks, so a stalled reader of our
//! output stalls us too.

use std::error::Error;
use std::io::{self, Write};
use std::ops::{ControlFlow, DerefMut};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener};
use ae::net::{Protocol, Stream};
use ae::{EventLoop, Next, Signal, Signals};
use lexopt::prelude::*;
use nix::sys::signal::{self, SIGKILL, SIGTERM};
use nix::unistd::{Pid, geteuid};

const USAGE: &str = "usage: supervisor [--admin UID] [--grace SECONDS] SOCKET COMMAND...";
/// A longer line is printed in pieces.
const LONGEST_LINE: usize = 4096;
const LONGEST_REQUEST: usize = 64;
const MOST_ADMINS: usize = 64;
const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Supervisor {
    services: Vec<Service>,
    pipes: Connections<Pipe>,
    admins: Connections<()>,
    is_stopping: bool,
}

#[derive(Default)]
struct Service {
    command: String,
    running: Option<(Child, Instant)>,
    back_off: Duration,
}

struct Pipe {
    prefix: String,
    /// The line so far. It is kept here, and not left in the input, so that `on_close` has it.
    line: Vec<u8>,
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
            let (prefix, line) = (format!("{index} {name}"), Vec::new());
            let stream = Stream::from_fd(reader)?;
            self.pipes.add(el, stream, Pipe { prefix, line })?;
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
        abort_all(&mut self.admins);
        // Sockets that linger after a close would keep the loop alive too.
        self.admins.trim_lingering(el, 0);
        after(el, grace, |el, this| {
            this.children().for_each(|it| signal_group(it, SIGKILL));
            // A process that has left its group could hold a pipe open for ever.
            after(el, TIME_TO_DRAIN, |_, this| abort_all(&mut this.pipes));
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

fn abort_all<T>(table: &mut Connections<T>) {
    let ids: Vec<_> = table.iter().map(|(id, _)| id).collect();
    ids.into_iter().for_each(|id| table.abort(id));
}

impl Handler for Supervisor {
    type Data = Pipe;

    fn connections(&mut self) -> &mut Connections<Pipe> {
        &mut self.pipes
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        let Some(pipe) = self.pipes.data_mut(id) else {
            return;
        };
        for byte in input.take(input.len()) {
            if byte == b'\n' || pipe.line.len() == LONGEST_LINE {
                print(&pipe.prefix, &pipe.line);
                pipe.line.clear();
            }
            if byte != b'\n' {
                pipe.line.push(byte);
            }
        }
    }

    fn on_close(&mut self, _: &mut EventLoop<Self>, _: ConnectionId, pipe: Pipe, _: CloseReason) {
        if !pipe.line.is_empty() {
            print(&pipe.prefix, &pipe.line);
        }
    }
}

/// The control socket's protocol: one request, one answer.
#[derive(Clone)]
struct Control;

impl Protocol<Supervisor> for Control {
    type Data = ();

    fn connections(&self, state: &mut Supervisor) -> impl DerefMut<Target = Connections<()>> {
        &mut state.admins
    }

    fn on_data(
        &self,
        _: &mut EventLoop<Supervisor>,
        state: &mut Supervisor,
        id: ConnectionId,
        input: &mut Input,
    ) {
        if !input.contains(&b'\n') && input.len() <= LONGEST_REQUEST {
            return;
        }
        if input.trim_ascii() == b"status" {
            for (index, service) in state.services.iter().enumerate() {
                let line = match &service.running {
                    Some((child, _)) => format!("{index}: running as {}\n", child.id()),
                    None => format!("{index}: waiting to restart\n"),
                };
                state.admins.write(id, line.as_bytes());
            }
        } else {
            state.admins.write(id, b"say status\n");
        }
        state.admins.close(id);
    }

    fn on_eof(&self, _: &mut EventLoop<Supervisor>, state: &mut Supervisor, id: ConnectionId) {
        state.admins.write(id, b"end the request with a newline\n");
        state.admins.close(id);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut el, mut supervisor) = (EventLoop::new()?, Supervisor::default());
    let (mut admin, mut grace, mut path) = (geteuid().as_raw(), Duration::from_secs(10), None);
    let mut args = lexopt::Parser::from_env();
    while let Some(arg) = args.next()? {
        match arg {
            Long("admin") => admin = args.value()?.parse()?,
            Long("grace") => grace = Duration::from_secs(args.value()?.parse()?),
            Value(socket) if path.is_none() => path = Some(socket),
            Value(command) => supervisor.services.push(Service {
                command: command.string()?,
                ..Service::default()
            }),
            _ => return Err(USAGE.into()),
        }
    }
    let path = path.filter(|_| !supervisor.services.is_empty());
    let path = path.ok_or(USAGE)?;

    let listening =
        Listener::unix(&path)?.accept_on(&mut el, move |el, state: &mut Supervisor, stream| {
            let admitted = stream.and_then(|stream| {
                if stream.peer_credentials()?.uid != admin {
                    stream.refuse(b"permission denied\n");
                } else if state.admins.len() >= MOST_ADMINS {
                    stream.refuse(b"too many clients\n");
                } else {
                    Control.add(el, state, stream, ())?;
                }
                Ok(())
            });
            if let Err(error) = admitted {
                print("could not accept", error.to_string().as_bytes());
            }
        })?;
    // Until it ends, this watch keeps the loop alive.
    let endings = [Signal::TERM, Signal::INT, Signal::HUP];
    Signals::watch_until(&mut el, &endings, move |el, supervisor, _| {
        listening.close(el);
        supervisor.shut_down(el, grace);
        ControlFlow::Break(())
    })?;
    // It is watched before any child starts, or a quick exit would be missed.
    let exits = Signals::watch(&mut el, &[Signal::CHLD], |el, state, _| state.reap(el))?;
    el.set_before_sleep(move |el, supervisor| {
        net::flush(el, supervisor);
        Control.flush(el, supervisor);
        // A child may close its pipes and live on, so this watch must wait for the last one.
        exits.set_background(el, supervisor.children().next().is_none());
    });

    println!("listening on {}", path.display());
    for index in 0..supervisor.services.len() {
        supervisor.start(&mut el, index);
    }
    el.run(&mut supervisor)?;
    Ok(std::fs::remove_file(path)?)
}
