//! Runs shell commands under the supervisor example.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use support::HANG_GUARD;

/// A test that ends with this grace shows that nothing waited for it.
const HOUR: &str = "--grace=3600";

struct Supervisor {
    process: Child,
    output: Receiver<String>,
    lines: Vec<String>,
}

impl Supervisor {
    fn start(flag: &str, commands: &[&str]) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_supervisor"))
            .arg(flag)
            .args(commands)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        thread::spawn(move || stdout.lines().try_for_each(|it| sender.send(it.unwrap())));
        Self {
            process,
            output,
            lines: Vec::new(),
        }
    }

    /// What followed `prefix` in each line so far that had it.
    fn printed(&self, prefix: &str) -> Vec<&str> {
        self.lines
            .iter()
            .filter_map(|line| line.strip_prefix(prefix))
            .collect()
    }

    fn wait_for(&mut self, prefix: &str, count: usize) -> Vec<&str> {
        while self.printed(prefix).len() < count {
            match self.output.recv_timeout(HANG_GUARD) {
                Ok(line) => self.lines.push(line),
                Err(error) => panic!("{error}, after {:?}", self.lines),
            }
        }
        self.printed(prefix)[..count].to_vec()
    }

    /// The process id that a command has printed first.
    fn wait_for_pid(&mut self, prefix: &str) -> Pid {
        Pid::from_raw(self.wait_for(prefix, 1)[0].parse().unwrap())
    }

    /// Sends SIGTERM and reads the rest of the output. Returns whether that came to an end.
    fn terminate(&mut self) -> bool {
        let pid = Pid::from_raw(self.process.id().cast_signed());
        kill(pid, Signal::SIGTERM).unwrap();
        loop {
            match self.output.recv_timeout(HANG_GUARD) {
                Ok(line) => self.lines.push(line),
                Err(error) => return error == RecvTimeoutError::Disconnected,
            }
        }
    }

    fn stop(&mut self) {
        assert!(self.terminate(), "it hangs, after {:?}", self.lines);
        assert!(self.process.wait().unwrap().success());
    }
}

/// SIGTERM comes first, so that a failed test leaves no children behind.
impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            self.terminate();
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}

#[test]
fn output_is_printed_by_line_and_none_is_lost() {
    let command = r"printf 'one\n\n%04096d\n%010000d\nlast' 0 0; echo oops >&2";
    let mut supervisor = Supervisor::start(HOUR, &[command]);
    let zeros = "0".repeat(4096);
    let expected = ["one", "", &zeros, &zeros, &zeros, &zeros[..1808], "last"];
    assert_eq!(supervisor.wait_for("0 out: ", 7), expected);
    assert_eq!(supervisor.wait_for("0 err: ", 1), ["oops"]);
    supervisor.stop();
}

#[test]
fn every_child_is_reaped_and_restarted_with_back_off() {
    let mut supervisor = Supervisor::start(HOUR, &["exit 3"; 20]);
    let expected = [100, 200, 400].map(|ms| format!("exit status: 3; restarting in {ms}ms"));
    for index in 0..20 {
        assert_eq!(supervisor.wait_for(&format!("{index}: "), 3), expected);
    }
    supervisor.stop();
}

#[test]
fn sigterm_is_passed_on_and_the_last_words_are_printed() {
    let command = "trap 'printf bye; exit 0' TERM; echo ready; while :; do sleep 1; done";
    let mut supervisor = Supervisor::start(HOUR, &[command]);
    supervisor.wait_for("0 out: ready", 1);
    supervisor.stop();
    assert_eq!(supervisor.printed("0 out: "), ["ready", "bye"]);
    assert_eq!(supervisor.printed("0: "), ["exit status: 0"]);
}

#[test]
fn a_child_that_ignores_sigterm_is_killed_even_with_its_pipes_closed() {
    let command = "trap '' TERM; echo $$; exec sleep 600 >/dev/null 2>&1";
    let mut supervisor = Supervisor::start("--grace=1", &[command]);
    let pid = supervisor.wait_for_pid("0 out: ");
    supervisor.stop();
    assert_eq!(supervisor.printed("0: "), ["signal: 9 (SIGKILL)"]);
    assert_eq!(kill(pid, None), Err(Errno::ESRCH));
}

#[test]
fn what_a_child_leaves_behind_is_killed() {
    let mut supervisor = Supervisor::start(HOUR, &["sleep 600 & printf unfinished"]);
    // It is printed only when the pipe closes, and `sleep` holds the pipe too.
    assert_eq!(supervisor.wait_for("0 out: ", 1), ["unfinished"]);
    supervisor.stop();
}

#[test]
fn a_pipe_that_a_daemon_holds_does_not_prevent_the_end() {
    let daemon = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)";
    let command = format!("python3 -c '{daemon}' & wait");
    let mut supervisor = Supervisor::start("--grace=0", &[&command]);
    let pid = supervisor.wait_for_pid("0 out: ");
    let has_ended = supervisor.terminate();
    kill(pid, Signal::SIGKILL).unwrap();
    assert!(has_ended);
}
