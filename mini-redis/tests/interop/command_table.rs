//! The command table says what Redis's says.

use mini_redis::commands::table;

use crate::programs::redis;
use crate::support::{Server, Value};

/// Flags for features that we lack: modules and Sentinel's mode.
const FOREIGN_FLAGS: [&str; 2] = ["no_async_loading", "module"];

#[test]
#[ignore = "needs Redis"]
fn arity_flags_key_positions_and_categories_are_those_of_redis() {
    let servers = [Server::start(&[]), redis(&[])];
    let mut clients = servers.each_ref().map(Server::client);
    let mut differences = Vec::new();
    for command in table::all() {
        let [ours, theirs] = clients.each_mut().map(|client| {
            let info = client.call_words(["COMMAND", "INFO", command.name]);
            summary(&info.items()[0])
        });
        if ours != theirs {
            differences.push(format!("ours  {ours}\nRedis {theirs}"));
        }
    }
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}

fn summary(info: &Value) -> String {
    let Value::Aggregate(_, fields) = info else {
        return "no such command".into();
    };
    let mut fields = fields[..7].to_vec();
    if let Value::Aggregate(_, flags) = &mut fields[2] {
        flags.retain(|flag| !FOREIGN_FLAGS.contains(&flag.text()));
    }
    Value::Aggregate(b'*', fields).to_string()
}
