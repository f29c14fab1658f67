//! The `redis` crate, in both protocols.

use std::collections::HashMap;
use std::thread;

use redis::streams::{StreamReadOptions, StreamReadReply};
use redis::{Commands, Connection, RedisResult, Script};

use crate::support::{PATIENCE, Server};

#[test]
#[ignore = "belongs with the other clients"]
fn the_redis_crate() -> RedisResult<()> {
    for protocol in ["resp2", "resp3"] {
        let server = Server::start(&["--requirepass", "secret"]);
        let url = format!(
            "redis://:secret@127.0.0.1:{}/2?protocol={protocol}",
            server.port
        );
        let client = redis::Client::open(url)?;
        let [mut one, mut two] = [client.get_connection()?, client.get_connection()?];
        one.set_read_timeout(Some(PATIENCE))?;
        data_types(&mut one)?;
        scripts(&mut one)?;
        a_transaction_is_retried(&mut one, &mut two)?;
        streams(&mut one)?;
        messages_and_blocking(&mut one, &mut two)?;
    }
    Ok(())
}

fn data_types(con: &mut Connection) -> RedisResult<()> {
    let blob: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    let () = con.set_ex("blob", &blob, 1000)?;
    assert_eq!(con.get::<_, Vec<u8>>("blob")?, blob);
    let () = con.hset_multiple("hash", &[("a", 1), ("b", 2)])?;
    let hash: HashMap<String, i32> = con.hgetall("hash")?;
    assert_eq!(hash, [("a".into(), 1), ("b".into(), 2)].into());
    let () = con.zadd("board", "a", 1.5)?;
    let board: Vec<(String, f64)> = con.zrange_withscores("board", 0, -1)?;
    assert_eq!(board, [("a".into(), 1.5)]);
    assert_eq!(
        con.get::<_, String>("hash").unwrap_err().code(),
        Some("WRONGTYPE")
    );
    assert_eq!(con.scan_match::<_, String>("b*")?.count(), 2);
    Ok(())
}

/// The crate tries EVALSHA first, and loads the script when it hears NOSCRIPT.
fn scripts(con: &mut Connection) -> RedisResult<()> {
    let unlock = Script::new(
        "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1]) or 0",
    );
    let () = con.set("lock", "mine")?;
    assert_eq!(unlock.key("lock").arg("theirs").invoke::<i32>(con)?, 0);
    let mut pipeline = redis::pipe();
    pipeline
        .atomic()
        .invoke_script(unlock.key("lock").arg("mine"))
        .exists("lock");
    assert_eq!(pipeline.query::<(i32, bool)>(con)?, (1, false));
    Ok(())
}

fn a_transaction_is_retried(con: &mut Connection, other: &mut Connection) -> RedisResult<()> {
    let mut seen = Vec::new();
    let (doubled,): (i32,) = redis::transaction(con, &["n"], |con, pipeline| {
        let value = con.get::<_, Option<i32>>("n")?.unwrap_or(0);
        seen.push(value);
        let _: bool = other.set_nx("n", 10)?;
        pipeline.incr("n", value).query(con)
    })?;
    assert_eq!((seen, doubled), (vec![0, 10], 20));
    Ok(())
}

fn streams(con: &mut Connection) -> RedisResult<()> {
    let () = con.xgroup_create_mkstream("events", "workers", "$")?;
    let id: String = con.xadd("events", "*", &[("kind", "signup")])?;
    let options = StreamReadOptions::default().group("workers", "first");
    let read: StreamReadReply = con.xread_options(&["events"], &[">"], &options)?;
    assert_eq!(read.keys[0].ids[0].get("kind"), Some("signup".to_owned()));
    assert_eq!(con.xack::<_, _, _, i32>("events", "workers", &[id])?, 1);
    Ok(())
}

fn messages_and_blocking(con: &mut Connection, other: &mut Connection) -> RedisResult<()> {
    let mut subscriber = con.as_pubsub();
    subscriber.subscribe("news")?;
    let () = other.publish("news", "hello")?;
    assert_eq!(subscriber.get_message()?.get_payload::<String>()?, "hello");
    drop(subscriber);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| con.blpop::<_, (String, String)>("jobs", 0.0));
        let () = other.rpush("jobs", "one")?;
        assert_eq!(waiter.join().unwrap()?, ("jobs".into(), "one".into()));
        Ok(())
    })
}
