//! DEBUG answers as Redis's does, so that its digests can verify a migration.

use crate::programs::redis;
use crate::support::workload::Workload;
use crate::support::{Client, Dataset, Disk, Server, Value};

const DEBUGGING: &str = "--enable-debug-command yes";

/// Names the first key whose digests differ, if the whole ones do.
#[track_caller]
fn assert_same_digest(first: &mut Client, second: &mut Client) {
    if first.call("DEBUG DIGEST") == second.call("DEBUG DIGEST") {
        return;
    }
    for db in 0..16 {
        for client in [&mut *first, &mut *second] {
            client.check(&format!("SELECT {db} => +OK"));
        }
        for key in first.call("KEYS *").items().iter().map(Value::bytes) {
            let request = [b"DEBUG", &b"DIGEST-VALUE"[..], key];
            let (kind, name) = (first.call_words([b"TYPE", key]), key.escape_ascii());
            assert_eq!(
                first.call_words(request),
                second.call_words(request),
                "{kind} {name}"
            );
        }
    }
    panic!("the digests differ, though those of the values agree");
}

#[test]
#[ignore = "needs Redis"]
fn random_data_has_the_same_digest_in_redis_and_back_here() {
    for seed in 0..3 {
        let flags = format!("{DEBUGGING} {}", Workload::flags(seed).join(" "));
        let (disk, mut workload) = (Disk::empty(), Workload::new(seed));
        let ours = disk.start(&flags);
        let mut client = ours.client();
        for _ in 0..10 {
            workload.run(&mut client, 1000);
            client.check("SAVE => +OK");
            let copy = Disk::copy_of(&disk.path(""));
            let theirs = copy.launch(&["redis-server"], &flags);
            assert_same_digest(&mut ours.client(), &mut theirs.client());
            theirs.client().check("SAVE => +OK");
            let back = copy.start(&flags);
            assert_same_digest(&mut ours.client(), &mut back.client());
            // The digest leaves out libraries, and when deadlines are.
            Dataset::read(&mut ours.client()).assert_same(&Dataset::read(&mut back.client()));
        }
    }
}

#[test]
#[ignore = "needs Redis"]
fn subcommands_answer_as_in_redis() {
    const REQUESTS: &str = "DEBUG DIGEST; DEBUG DIGEST x; DEBUG DIGEST-VALUE; DEBUG OBJECT nope; \
        DEBUG POPULATE 100; DEBUG POPULATE 3 p 10; DEBUG POPULATE 5 p 3; DEBUG POPULATE -1; \
        DEBUG POPULATE 1 a x; DEBUG POPULATE 1 a 1 1; MGET key:99 p:2 p:4; DEBUG DIGEST; \
        ZADD z 100000000 a 1e20 b -inf c 0.1 d 1234567890123 e 1e-7 f; DEBUG DIGEST-VALUE z nope; \
        DEBUG SET-ACTIVE-EXPIRE 0; DEBUG CHANGE-REPL-ID; DEBUG CHANGE-REPL-ID x; DEBUG ERROR oops; \
        DEBUG LOG hello; DEBUG PROTOCOL nope; DEBUG nope";
    const TYPES: &str = "string integer double bignum null array set map attrib push verbatim true";
    let flags: Vec<_> = DEBUGGING.split(' ').collect();
    let servers = [Server::start(&flags), redis(&flags)];
    let mut clients = servers.each_ref().map(Server::client);
    for request in REQUESTS.split("; ") {
        let [ours, theirs] = clients.each_mut().map(|client| client.call(request));
        assert_eq!(ours, theirs, "{request}");
    }
    for protocol in [2, 3] {
        let [ours, theirs] = servers.each_ref().map(|server| {
            let mut client = server.client();
            client.call(&format!("HELLO {protocol}"));
            for name in TYPES.split(' ') {
                client.send(&format!("DEBUG PROTOCOL {name}"));
            }
            client.send("QUIT");
            client.read_to_end().escape_ascii().to_string()
        });
        assert_eq!(ours, theirs);
    }
}
