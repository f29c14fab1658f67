//! Programs on real clients and job queues, which `.ci/install-apps` installs.

mod redis_crate;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::support::Server;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/apps");

/// The folder that holds the packages, found from its Python on the PATH.
fn packages() -> PathBuf {
    (env::split_paths(&env::var_os("PATH").unwrap()))
        .map(|folder| folder.join("../.."))
        .find(|root| root.join("node_modules/bullmq").is_dir())
        .expect("the folder that .ci/install-apps prints is not on the PATH")
}

/// Each program ends itself if it hangs.
#[track_caller]
fn passes(command: &mut Command) {
    let server = Server::start(&[]);
    let output = command.arg(server.port.to_string()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    assert!(output.stdout.starts_with(b"ok "), "{errors}");
}

pub fn python(program: &str) -> Command {
    python_of("python", program)
}

fn python_of(environment: &str, program: &str) -> Command {
    let mut command = Command::new(packages().join(environment).join("bin/python"));
    command.arg(Path::new(PROGRAMS).join(program));
    command
}

#[test]
#[ignore = "needs redis-py"]
fn redis_py() {
    passes(&mut python("redis_py.py"));
}

#[test]
#[ignore = "needs redis-py"]
fn each_family_through_a_new_and_an_old_redis_py() {
    passes(&mut python("families.py"));
    passes(&mut python_of("old-python", "families.py"));
}

#[test]
#[ignore = "needs redis-om"]
fn redis_om() {
    passes(&mut python("redis_om_models.py"));
}

#[test]
#[ignore = "needs RQ"]
fn rq() {
    passes(&mut python("rq_jobs.py"));
}

/// Node looks for a file's imports beside the file, and for those of its input where it runs.
pub fn node_program(name: &str) -> Command {
    let program = fs::File::open(Path::new(PROGRAMS).join(name)).unwrap();
    let mut node = Command::new("node");
    node.args(["--input-type=module", "-"])
        .stdin(Stdio::from(program))
        .current_dir(packages());
    node
}

#[test]
#[ignore = "needs BullMQ"]
fn bullmq() {
    passes(&mut node_program("bullmq_jobs.mjs"));
}
