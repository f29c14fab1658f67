//! `rename-command`.

use std::fs;

use crate::support::replication::{assert_same_data, follow};
use crate::support::{Disk, MINI_REDIS, Server};

const SECRET: &str = "b840fc02d524045429941cc15f59e41cb7be6c52";

fn start(disk: &Disk) -> Server {
    let lines = format!(
        "rename-command FLUSHALL \"\"\nrename-command del ''\nrename-command MODULE \"\"
        rename-command CONFIG {SECRET}\nrename-command PUBLISH tell
        rename-command incr up\nrename-command decr incr\n"
    );
    disk.write("redis.conf", lines);
    let file = disk.path("redis.conf");
    disk.launch(&[MINI_REDIS, file.to_str().unwrap()], "--appendonly yes")
}

#[test]
fn clients_have_only_the_new_names_which_nothing_reveals() {
    let disk = Disk::empty();
    let server = start(&disk);
    let mut client = server.client();
    client.check(&format!(
        "FLUSHALL => -ERR unknown command 'FLUSHALL'
        CONFIG GET hz => -ERR unknown command...
        {SECRET} SET slowlog-log-slower-than 0 => +OK
        {SECRET} REWRITE => +OK
        UP n => 1
        INCR n => 0
        COMMAND INFO flushall => [nil]
        COMMAND LIST FILTERBY PATTERN flushall => []"
    ));
    for request in [
        "COMMAND",
        "SLOWLOG GET",
        "INFO everything",
        &format!("{SECRET} GET *"),
    ] {
        assert!(!client.call(request).to_string().contains(SECRET));
    }
    assert!(!client.call(&format!("{SECRET} HELP")).is_error());
    let file = fs::read_to_string(disk.path("redis.conf")).unwrap();
    assert_eq!(file.matches("rename-command").count(), 7);
    #[cfg(feature = "scripts")]
    client.check(
        r#"EVAL "return redis.pcall('flushall').err ~= nil and redis.call('up', 'n')" 0 => 1"#,
    );
}

#[test]
fn the_aof_and_replicas_work_with_and_without_the_same_names() {
    let disks = [Disk::empty(), Disk::empty()];
    let (master, replicas) = (start(&disks[0]), [start(&disks[1]), Server::start(&[])]);
    replicas.iter().for_each(|it| follow(it, master.port));
    master.client().check(
        "UP n => 1\nMULTI => +OK\nup n => +QUEUED\nTELL a b => +QUEUED\nEXEC => [2, 0]
        INCR m => -1\nSET gone 1 => +OK\nPEXPIREAT gone 1 => 1",
    );
    for replica in &replicas {
        assert_same_data(&master, replica);
        assert_eq!(replica.client().info("unexpected_error_replies"), "0");
    }
    drop(master);
    let expected = r#"MGET n m gone => ["2", "-1", nil]"#;
    start(&disks[0]).client().check(expected);
    disks[0].start("--appendonly yes").client().check(expected);
}

#[test]
fn a_mistake_stops_the_start() {
    for (words, cause) in [
        ("nope x", "there is no command \"nope\""),
        ("config|set x", "there is no command"),
        ("get a --rename-command get b", "has been renamed already"),
        ("get SET", "is another command's"),
        ("get", "it takes a command and its new name"),
        (&format!("get {}", "x".repeat(257)), "longer than 256"),
    ] {
        let error = Disk::empty().refusal(&format!("--rename-command {words}"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_flags_new_name_reaches_neither_the_file_nor_the_narration() {
    let disk = Disk::empty();
    disk.write("redis.conf", "");
    let file = disk.path("redis.conf");
    let flags = format!("--explain yes --rename-command auth {SECRET}");
    let server = disk.launch(&[MINI_REDIS, file.to_str().unwrap()], &flags);
    server.client().check(&format!(
        "{SECRET} default hunter2 => +OK\nCONFIG REWRITE => +OK"
    ));
    for text in [server.log(), fs::read_to_string(file).unwrap()] {
        assert!(
            !text.contains(SECRET) && !text.contains("hunter2"),
            "{text}"
        );
    }
}
