//! A client that misbehaves leaves the others served, and the loop asleep between requests.

use std::time::Duration;

use crate::support::{Client, MINI_REDIS, Server, encode};

#[track_caller]
fn assert_served_and_asleep(client: &mut Client) {
    client.check("SET k v => +OK");
    assert_asleep(client);
}

/// With cron at 1 Hz, an idle loop turns about once in this time, and a spinning one thousands of
/// times. Being slow can only lower the count.
#[track_caller]
fn assert_asleep(client: &mut Client) {
    let mut read = |field: &str| client.info(field).parse::<u64>().unwrap();
    let (started, before) = (read("uptime_in_seconds"), read("eventloop_cycles"));
    std::thread::sleep(Duration::from_millis(300));
    let cycles = read("eventloop_cycles") - before;
    let seconds = read("uptime_in_seconds") - started + 1;
    assert!(
        cycles < 50 * seconds,
        "{cycles} iterations with nothing to do"
    );
}

#[test]
fn a_subscriber_that_never_reads() {
    let server = Server::start(&["--hz", "1"]);
    let (mut publisher, mut subscriber) = (server.client(), server.client());
    subscriber.call("SUBSCRIBE c");
    let message = "x".repeat(1 << 20);
    let publish =
        |publisher: &mut Client| publisher.call_words(["PUBLISH", "c", &message]).integer();
    (0..24).for_each(|_| assert_eq!(publish(&mut publisher), 1));
    assert!(
        !publisher
            .call("CLIENT LIST TYPE pubsub")
            .text()
            .contains("omem=0 ")
    );
    assert_served_and_asleep(&mut publisher);

    assert!((0..100).any(|_| publish(&mut publisher) == 0));
    assert_eq!(
        publisher.info("client_output_buffer_limit_disconnections"),
        "1"
    );
    assert_served_and_asleep(&mut publisher);
}

#[test]
fn a_client_that_sends_a_byte_at_a_time() {
    let server = Server::start(&["--hz", "1"]);
    let (mut other, mut slow) = (server.client(), server.client());
    for (index, byte) in encode(["SET", "slow", "value"]).into_iter().enumerate() {
        other.check("GET slow => nil");
        slow.send_raw(&[byte]);
        if index % 10 == 1 {
            assert_served_and_asleep(&mut other);
        }
    }
    slow.check("=> +OK");
    other.check(r#"GET slow => "value""#);
}

#[test]
fn a_client_that_a_pause_holds_with_more_to_say() {
    let server = Server::start(&["--hz", "1"]);
    let (mut other, mut held) = (server.client(), server.client());
    other.check("CLIENT PAUSE 1000000 WRITE => +OK");
    held.send_raw(&b"INCR n\r\n".repeat(100));
    other.wait_for_info("blocked_clients", "1");
    assert_asleep(&mut other);
    other.check("CLIENT UNPAUSE => +OK");
    (1..=100).for_each(|count| assert_eq!(held.read().integer(), count));
}

fn server_with_64_descriptors() -> Server {
    let limited = ["sh", "-c", r#"ulimit -n 64 && exec "$0" "$@""#, MINI_REDIS];
    Server::launch(&limited, &["--hz", "1", "--io-threads", "1"])
}

#[test]
fn clients_that_quit_and_never_close_their_end() {
    let server = server_with_64_descriptors();
    let mut crowd = Vec::new();
    for _ in 0..100 {
        let mut client = server.client();
        client.check("QUIT => +OK");
        crowd.push(client);
    }
    assert!(!server.log().contains("Cannot accept"));
    assert_served_and_asleep(&mut server.client());
}

#[test]
fn more_connections_than_descriptors() {
    let server = server_with_64_descriptors();
    let mut first = server.client();
    assert_eq!(first.info("maxclients"), "32");
    let mut crowd = Vec::from_iter((0..100).map(|_| server.client()));
    first.wait_for_info("rejected_connections", "69");
    assert_served_and_asleep(&mut first);
    crowd[30].check("PING => +PONG");
    assert_eq!(
        crowd[31].read_to_end(),
        b"-ERR max number of clients reached\r\n"
    );

    drop(crowd);
    first.wait_for_info("connected_clients", "1");
    server.client().check("PING => +PONG");
}
