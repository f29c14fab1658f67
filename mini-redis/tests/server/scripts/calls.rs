//! Running scripts, and the commands that they call.

use super::*;

#[test]
fn scripts_are_known_by_their_sha_until_they_are_flushed() {
    let sha = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";
    start("").client().check(&format!(
        r#"EVALSHA {sha} 0 => -NOSCRIPT No matching script. Please use EVAL.
        SCRIPT LOAD "return 1" => "{sha}"
        EVALSHA {} 0 => 1
        EVALSHA_RO {sha} 0 => 1
        SCRIPT EXISTS {sha} other => [1, 0]
        SCRIPT FLUSH ASYNC => +OK
        SCRIPT EXISTS {sha} => [0]
        EVAL "return {{KEYS, ARGV}}" 2 a b c => [["a", "b"], ["c"]]
        EVAL "return 1" 2 a => -ERR Number of keys can't be greater than number of args
        EVAL "return 1" -1 => -ERR Number of keys can't be negative
        SCRIPT LOAD + => -ERR Error compiling script (new function): user_script:1: unexpected symbol near '+'"#,
        sha.to_uppercase()
    ));
}

#[test]
fn the_least_recently_used_of_the_evaluated_scripts_is_evicted() {
    let server = start("");
    let mut client = server.client();
    let loaded = client.call("SCRIPT LOAD 'return 0'");
    let sha_of = |client: &mut Client, number| {
        eval(client, &format!("return redis.sha1hex('return {number}')"))
    };
    let shas = [loaded, sha_of(&mut client, 1), sha_of(&mut client, 2)];
    for number in 1..=600 {
        eval(&mut client, &format!("return {number}"));
        eval(&mut client, "return 1");
    }
    let shas = shas.each_ref().map(Value::text).join(" ");
    client.check(&format!("SCRIPT EXISTS {shas} => [1, 1, 0]"));
    assert_eq!(client.info("number_of_cached_scripts"), "501");
    assert_eq!(client.info("evicted_scripts"), "102");
}

#[test]
fn values_are_converted_both_ways() {
    let server = start("");
    let mut client = server.client();
    client.call_words(["SET", "long", &"x".repeat(100_000)]);
    check(
        &mut client,
        r#"
        return {1, 2.9, 'a', true, false, {ok='fine'}, {err='E no'}, nil, 4} => [1, 2, "a", 1, nil, +fine, -E no]
        return {1e30, -1e30, 0/0} => [9223372036854775807, -9223372036854775808, 0]
        return {redis.call('ping').ok, type(redis.call('get', 'none'))} => ["PONG", "boolean"]
        return redis.call('echo', 7365502687875072) => "7365502687875072"
        return #redis.call('mget', 'long', 'long')[2] => 100000
        local t = {} for i = 1, 7990 do t[i] = 'm' .. i end return redis.call('sadd', 's', unpack(t)) => 7990
        return redis.status_reply('a\r\n+b') => +a  +b
        return redis.error_reply('oops') => -ERR oops
        return redis.pcall('incr', 'long') => -ERR value is not an integer or out of range
        return select(2, pcall(redis.call, 'get')) => "ERR Wrong number of args calling Redis command from script"
        return redis.call('multi') => -ERR This Redis command is not allowed from script script: ...
        return redis.call('blpop', 'none', 0) => nil
    "#,
    );
    let failure = eval(&mut client, "local a\nreturn redis.call('incr', 'long')");
    assert!(
        failure.text().ends_with(", on @user_script:2."),
        "{failure}"
    );
    assert_eq!(client.info("total_error_replies"), "5");
}

#[test]
fn select_and_setresp_stay_in_the_script() {
    let server = start("");
    let mut client = server.client();
    client.call("HELLO 3");
    client.check("ZADD z 1.5 a => 1");
    check(
        &mut client,
        r#"
        redis.setresp(3) return {redis.call('zscore', 'z', 'a'), true, {map={a=1}}} => [,1.5, #t, {"a": 1}]
        return {redis.call('zscore', 'z', 'a'), true} => ["1.5", 1]
        redis.call('select', 1) return redis.call('dbsize') => 0
        redis.call('select', 1) error() => -ERR nil...
    "#,
    );
    client.check("ZSCORE z a => ,1.5");
}

#[test]
fn calls_obey_the_users_rules() {
    let server = start("");
    let mut client = server.client();
    client.check("ACL SETUSER u on nopass ~a* +@all -incr => +OK\nAUTH u x => +OK");
    check(&mut client, "
        return redis.call('set', 'a', 1) => +OK
        return redis.pcall('incr', 'a') => -ERR ACL failure in script: User u has no permissions to run the 'incr' command
        return redis.pcall('get', 'b') => -ERR ACL failure in script: No permissions to access a key
        return {redis.acl_check_cmd('get', 'a'), redis.acl_check_cmd('get', 'b')} => [1, nil]
    ");
    assert!(
        client
            .call("ACL LOG 1")
            .to_string()
            .contains(r#""context", "lua""#)
    );
    client.check("EVAL 'return 1' 1 b => -NOPERM...");
}

#[test]
fn flags_say_whether_a_script_may_write_and_grow() {
    start("").client().check(
        r##"EVAL_RO "return redis.call('del', 'a')" 0 => -ERR Write commands are not allowed from read-only scripts...
        EVAL "#!lua flags=no-writes\r\nreturn redis.call('del', 'a')" 0 => -ERR Write commands are not allowed...
        EVAL_RO "#!lua\nreturn 1" 0 => -ERR Can not execute a script with write flag using *_ro command.
        EVAL "#!lua flags=fast\nreturn 1" 0 => -ERR Unexpected flag in script shebang: fast
        CONFIG SET maxmemory 1 => +OK
        EVAL "return redis.call('set', 'a', 1)" 0 => -OOM...
        EVAL "redis.call('del', 'a') return redis.call('set', 'a', 1)" 0 => +OK
        EVAL "#!lua\nreturn 1" 0 => -OOM...
        EVAL "#!lua flags=no-writes\nreturn 1" 0 => 1
        EVAL "#!lua flags=allow-oom\nreturn redis.call('set', 'a', 1)" 0 => +OK"##,
    );
}

#[test]
fn blocked_clients_are_served_when_the_script_ends() {
    let server = start("");
    let [mut client, mut blocked] = [(); 2].map(|()| server.client());
    blocked.send("BLPOP list 0");
    client.wait_for_info("blocked_clients", "1");
    check(
        &mut client,
        "redis.call('rpush', 'list', 'a') return redis.call('lpush', 'list', 'b') => 2",
    );
    blocked.check(r#"=> ["list", "b"]"#);
}

#[test]
fn a_script_in_a_transaction_touches_watched_keys() {
    let server = start("");
    let [mut client, mut watcher] = [(); 2].map(|()| server.client());
    watcher.check("WATCH n => +OK\nMULTI => +OK");
    client.check(
        r#"MULTI => +OK
        EVAL "return redis.call('incr', KEYS[1])" 1 n => +QUEUED
        INCR n => +QUEUED
        EXEC => [1, 2]"#,
    );
    watcher.check("EXEC => nil-array");
}

#[test]
fn monitor_shows_the_script_and_then_its_calls() {
    let server = start("");
    let [mut client, mut monitor] = [(); 2].map(|()| server.client());
    monitor.check("MONITOR => +OK");
    eval(&mut client, "redis.call('set', 'a', 1)");
    assert!(monitor.read().text().contains(r#"] "EVAL" "#));
    assert!(monitor.read().text().ends_with(r#" [0 lua] "set" "a" "1""#));
}

#[test]
fn a_scripts_log_line_stays_one_line() {
    let server = start("");
    eval(
        &mut server.client(),
        "redis.log(redis.LOG_WARNING, 'a\\nb', 7)",
    );
    assert!(server.log().contains("Script: a b 7\n"), "{}", server.log());
}
