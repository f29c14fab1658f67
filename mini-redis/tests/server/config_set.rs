//! CONFIG GET and CONFIG SET.

use std::net::{TcpListener, TcpStream};

use crate::support::{Client, Server, free_port};

#[test]
fn values_read_back_under_every_name() {
    Server::start(&[]).client().check(
        r#"
        CONFIG SET Hash-Max-Ziplist-Value 1kb timeout 500 => +OK
        CONFIG GET hash-max-*-value => ["hash-max-listpack-value", "1024", "hash-max-ziplist-value", "1024"]
        CONFIG GET TIMEOUT timeou? nothing => ["timeout", "500"]
        CONFIG SET hz 0 => +OK
        CONFIG GET hz => ["hz", "1"]
        "#,
    );
}

#[test]
fn a_bad_value_changes_nothing() {
    Server::start(&[]).client().check(
        r#"
        CONFIG SET timeout 9 hz => -ERR syntax error
        CONFIG SET timeout 9 nope 1 => -ERR Unknown option or number of arguments for CONFIG SET - 'nope'
        CONFIG SET timeout 9 Hz x => -ERR CONFIG SET failed (possibly related to argument 'hz') - argument couldn't be parsed into an integer
        CONFIG SET timeout 9 TIMEOUT 8 => -ERR CONFIG SET failed (possibly related to argument 'TIMEOUT') - duplicate parameter
        CONFIG SET timeout 9 databases 2 => -ERR CONFIG SET failed (possibly related to argument 'databases') - can't set immutable config
        CONFIG SET timeout 9 import-mode yes => -ERR CONFIG SET failed (possibly related to argument 'import-mode') - keys always expire and are evicted
        CONFIG SET timeout 9 bind "\xff" => -ERR CONFIG SET failed (possibly related to argument 'bind') - argument is not UTF-8
        CONFIG SET timeout 9 maxclients 4000000000 => -ERR CONFIG SET failed (possibly related to argument 'maxclients') - The operating system is not able to handle...
        CONFIG GET timeout => ["timeout", "0"]
        CONFIG SET activedefrag yes import-mode no => +OK
        CONFIG GET activedefrag import-mode => ["activedefrag", "yes", "import-mode", "no"]
        "#,
    );
}

#[test]
fn the_port_moves_and_clients_stay() {
    let server = Server::start(&[]);
    let mut client = server.client();
    // Another test may take a free port first.
    let port = std::iter::repeat_with(free_port)
        .take(20)
        .find(|port| client.call(&format!("CONFIG SET port {port}")).to_string() == "+OK")
        .unwrap();
    Client::connect(port).check("PING => +PONG");
    client.check(&format!(r#"CONFIG GET port => ["port", "{port}"]"#));
}

#[test]
fn the_address_moves_and_the_old_one_closes() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(r#"CONFIG SET bind "127.0.0.2  127.0.0.3" => +OK"#);
    assert!(TcpStream::connect(("127.0.0.3", server.port)).is_ok());
    client.check("CONFIG SET bind 127.0.0.2 => +OK");
    assert!(TcpStream::connect(("127.0.0.3", server.port)).is_err());
}

#[test]
fn a_port_in_use_rolls_everything_back() {
    let server = Server::start(&["--maxclients", "50"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    server.client().check(&format!(
        "CONFIG SET maxclients 60 port {port} => -ERR CONFIG SET failed (possibly related to argument 'port') - cannot listen on 127.0.0.1:{port}..."
    ));
    server
        .client()
        .check(r#"CONFIG GET maxclients => ["maxclients", "50"]"#);
}

#[test]
fn raising_maxclients_makes_room_in_the_loop() {
    let server = Server::start(&["--maxclients", "1"]);
    let mut first = server.client();
    first.check("CONFIG SET maxclients 201 => +OK");
    let mut others: Vec<_> = (0..200).map(|_| server.client()).collect();
    others
        .iter_mut()
        .for_each(|client| client.check("PING => +PONG"));
    server
        .client()
        .check("=> -ERR max number of clients reached");
}

#[test]
fn paths_are_protected_unless_that_is_lifted() {
    Server::start(&[]).client().check(
        r#"
        CONFIG SET dir .. => -ERR CONFIG SET failed (possibly related to argument 'dir') - can't set protected config
        CONFIG SET tls-key-file x => -ERR CONFIG SET failed (possibly related to argument 'tls-key-file') - can't set protected config
        CONFIG SET logfile x => -ERR CONFIG SET failed (possibly related to argument 'logfile') - can't set immutable config
        CONFIG SET enable-protected-configs yes => -ERR CONFIG SET failed (possibly related to argument 'enable-protected-configs') - can't set immutable config
        "#,
    );
    let server = Server::start(&["--enable-protected-configs", "local"]);
    let inner = server.folder().canonicalize().unwrap().join("inner");
    std::fs::create_dir(&inner).unwrap();
    server.client().check(&format!(
        r#"
        CONFIG SET dir missing => -ERR CONFIG SET failed (possibly related to argument 'dir') - No such file...
        CONFIG SET dir inner => +OK
        CONFIG GET dir => ["dir", {inner:?}]
        "#
    ));
}

#[test]
fn resetstat_clears_the_counters() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("GET missing => nil");
    assert_eq!(client.info("keyspace_misses"), "1");
    client.check("CONFIG RESETSTAT => +OK");
    assert_eq!(client.info("keyspace_misses"), "0");
}

#[test]
fn the_reference_matches_the_declarations() {
    const START: &str = "<!-- Generated from the declarations. -->\n\n";
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/mini-redis/configuration.md"
    );
    let page = std::fs::read_to_string(path).unwrap();
    let (by_hand, _) = page.split_once(START).unwrap();
    let wanted = [by_hand, START, &mini_redis::config::reference()].concat();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &wanted).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == wanted,
        "run `UPDATE_DOCS=1 cargo test --test server the_reference`"
    );
}
