//! Pub/sub and keyspace notifications.

use crate::support::{Server, encode, wait_until};

#[test]
fn channels_patterns_and_shard_channels_are_separate() {
    let server = Server::start(&[]);
    let (mut listener, mut client) = (server.client(), server.client());
    listener.check(
        r#"SUBSCRIBE news news => ["subscribe", "news", 1]
        => ["subscribe", "news", 1]
        PSUBSCRIBE n* => ["psubscribe", "n*", 2]
        SSUBSCRIBE near => ["ssubscribe", "near", 1]"#,
    );
    client.check(
        r#"PUBLISH news a => 2
        PUBLISH near b => 1
        SPUBLISH near c => 1
        SPUBLISH news d => 0
        PUBSUB CHANNELS => ["news"]
        PUBSUB CHANNELS x* => []
        PUBSUB SHARDCHANNELS => ["near"]
        PUBSUB NUMSUB news near => ["news", 1, "near", 0]
        PUBSUB SHARDNUMSUB near => ["near", 1]
        PUBSUB NUMPAT => 1"#,
    );
    listener.check(
        r#"=> ["message", "news", "a"]
        => ["pmessage", "n*", "news", "a"]
        => ["pmessage", "n*", "near", "b"]
        => ["smessage", "near", "c"]
        UNSUBSCRIBE => ["unsubscribe", "news", 1]
        UNSUBSCRIBE => ["unsubscribe", nil, 1]
        PUNSUBSCRIBE other => ["punsubscribe", "other", 1]"#,
    );
    drop(listener);
    wait_until("its subscriptions are gone", || {
        client.call("PUBSUB NUMPAT").integer() == 0
    });
    client.check("PUBSUB SHARDCHANNELS => []");
}

#[test]
fn a_resp2_subscriber_may_do_little_else() {
    Server::start(&[]).client().check(
        r#"SUBSCRIBE c => ["subscribe", "c", 1]
        GET k => -ERR Can't execute 'get': only...
        PING => ["pong", ""]
        UNSUBSCRIBE c => ["unsubscribe", "c", 0]
        PING => +PONG"#,
    );
}

#[test]
fn a_message_to_oneself_comes_between_whole_replies_and_after_earlier_ones() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("HELLO 3 => {...");
    client.send_raw(b"SUBSCRIBE c\r\nMULTI\r\nPUBLISH c m\r\nGET k\r\nEXEC\r\nPING\r\n");
    client.check(
        r#"=> >["subscribe", "c", 1]
        => +OK
        => +QUEUED
        => +QUEUED
        => [1, nil]
        => >["message", "c", "m"]
        => +PONG"#,
    );
}

#[test]
fn a_large_message_reaches_subscribers_of_both_protocols() {
    let server = Server::start(&[]);
    let (mut listeners, message) = ([server.client(), server.client()], "m".repeat(1 << 20));
    listeners[1].check("HELLO 3 => {...");
    for listener in &mut listeners {
        listener.call("SUBSCRIBE c").items();
    }
    let mut client = server.client();
    client.send_raw(&encode(["PUBLISH", "c", &message]));
    client.check("=> 2");
    for listener in &mut listeners {
        assert!(listener.read().items()[2].text() == message);
    }
}

#[test]
fn notifications_name_the_key_and_the_event() {
    let server = Server::start(&["--notify-keyspace-events", "KEA"]);
    let (mut listener, mut client) = (server.client(), server.client());
    listener.call("PSUBSCRIBE *").items();
    client.check("SELECT 3 => +OK \n SET k v => +OK");
    listener.check(
        r#"=> ["pmessage", "*", "__keyspace@3__:k", "set"]
        => ["pmessage", "*", "__keyevent@3__:set", "k"]"#,
    );
}

#[test]
fn only_the_chosen_classes_are_notified() {
    let server = Server::start(&[]);
    let (mut listener, mut client) = (server.client(), server.client());
    listener.call("PSUBSCRIBE *").items();
    for (classes, events) in [
        ("", ""),
        ("A", ""),
        ("E$", "set incrby"),
        ("Eg", "rename_from rename_to expire"),
        ("Ex", "expired"),
        ("Enm", "keymiss new new"),
    ] {
        client.check(&format!(
            "CONFIG SET notify-keyspace-events '{classes}' => +OK
            GET a => nil
            SET a 1 => +OK
            SETNX a 2 => 0
            INCR a => 2
            RENAME a b => +OK
            PEXPIRE b 1 => 1"
        ));
        wait_until("it expires", || client.call("DBSIZE").integer() == 0);
        client.check("PUBLISH end '' => 1");
        let channels = std::iter::repeat_with(|| listener.read().items()[2].text().to_owned());
        let heard = channels.map_while(|name| Some(name.split_once(':')?.1.to_owned()));
        assert_eq!(heard.collect::<Vec<_>>().join(" "), events, "{classes}");
    }
}
