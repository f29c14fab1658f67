//! A script that runs past `busy-reply-threshold`.

use super::*;

const KILLED: &str = "=> -ERR Script killed by user with SCRIPT KILL...";

/// Lua that spins until that many clients are connected, which a busy server still accepts.
fn until_clients(count: usize) -> String {
    format!("repeat until redis.call('info', 'clients'):find('connected_clients:{count}\\r')")
}

/// Very many references to one table that is empty, and slow to walk.
const EMPTIED: &str = "local t, many = {}, {} \
    for i = 1, 5e5 do t[i] = 1 end for i = 1, 5e5 do t[i] = nil end for i = 1, 5e5 do many[i] = t end";

#[test]
fn script_kill_stops_every_kind_of_loop() {
    let server = start(SOON_BUSY);
    let [mut client, mut other] = [(); 2].map(|()| server.client());
    other.check("SCRIPT KILL => -NOTBUSY...");
    for body in [
        "spin()",
        "while true do pcall(spin) end",
        "while true do xpcall(spin, spin) end",
        "while true do redis.pcall('get', 'a') end",
        "while true do coroutine.resume(coroutine.create(spin)) end",
        "coroutine.resume(coroutine.create(spin)) redis.call('set', 'late', 1)",
        "table.sort({1, 2}, spin)",
        "('a'):rep(99):find(('a*'):rep(30) .. 'b')",
        "while true do pcall(string.match, ('a'):rep(99), ('.-'):rep(30) .. 'b') end",
        "for _ in ('a'):rep(99):gmatch(('a?'):rep(99) .. 'b') do end",
        "coroutine.wrap(function() ('('):rep(1e7):gsub('%b()', '') end)()",
        "('a'):rep(1e6):gsub('b?', ('%1'):rep(1e6))",
        "('a'):rep(1e6):find('[' .. ('b'):rep(1e6) .. ']')",
        "local s, t = ('a'):rep(1e7), {} for i = 1, 1e5 do t[i] = s end table.sort(t)",
        "local s = ('a'):rep(1e7) while true do s:find(s:sub(5e6) .. 'b', 1, true) end",
        "while true do (''):rep(2^31 - 1) end",
        &format!("{EMPTIED} cjson.encode(many)"),
        &format!("{EMPTIED} cmsgpack.pack(many)"),
        &format!("{SPARSE} table.foreachi(t, math.randomseed)"),
        "local function f(n) if n > 0 then coroutine.wrap(f)(n - 1) coroutine.wrap(f)(n - 1) end end f(80)",
    ] {
        begin(
            &mut client,
            &format!("local function spin() {SPIN} end; {body}"),
        );
        wait_until_busy(&mut other);
        other.check("SHUTDOWN => -BUSY...\nSCRIPT KILL => +OK");
        client.check(KILLED);
        check(&mut other, "return redis.call('dbsize') => 0");
    }
}

#[test]
fn a_script_behind_a_blocked_or_paused_command_can_be_killed() {
    let server = start(SOON_BUSY);
    let [mut client, mut other] = [(); 2].map(|()| server.client());
    client.send_raw(&[encode(["BLPOP", "list", "0"]), encode(["EVAL", SPIN, "0"])].concat());
    other.wait_for_info("blocked_clients", "1");
    other.check("RPUSH list a => 1");
    wait_until_busy(&mut other);
    other.check("SCRIPT KILL => +OK");
    client.check(&format!("=> [\"list\", \"a\"]\n{KILLED}"));

    // It starts from the before-sleep hook.
    other.check("CLIENT PAUSE 600000 WRITE => +OK");
    begin(&mut client, SPIN);
    other.wait_for_info("blocked_clients", "1");
    other.check("CLIENT UNPAUSE => +OK");
    wait_until_busy(&mut other);
    other.check("SCRIPT KILL => +OK");
    client.check(KILLED);
}

/// The server is stopped while both arrive, so they are read in one iteration, by one thread.
#[test]
fn a_kill_that_arrives_with_the_script_reaches_it() {
    for threads in [1, 2] {
        let server = start(&format!("{SOON_BUSY} --io-threads {threads}"));
        let [mut client, mut other] = [(); 2].map(|()| server.client());
        for client in [&mut client, &mut other] {
            client.check("PING => +PONG");
        }
        server.while_stopped(|| {
            begin(&mut client, SPIN);
            other.send("SCRIPT KILL");
        });
        // A backend may list the two in either order.
        if other.read().is_error() {
            wait_until_busy(&mut other);
            other.check("SCRIPT KILL => +OK");
        }
        client.check(KILLED);
    }
}

#[test]
fn requests_that_arrive_during_a_script_of_the_same_client_follow_it() {
    let server = start(SOON_BUSY);
    let [mut client, mut other] = [(); 2].map(|()| server.client());
    other.check("CLIENT PAUSE 600000 WRITE => +OK");
    begin(&mut client, SPIN);
    other.wait_for_info("blocked_clients", "1");
    other.check("CLIENT UNPAUSE => +OK");
    wait_until_busy(&mut other);
    client.check("ECHO first\nECHO second");
    other.check("PING => -BUSY...\nPING => -BUSY...\nSCRIPT KILL => +OK");
    client.check(&format!("{KILLED}\n=> \"first\"\n=> \"second\""));
}

#[test]
fn a_script_that_has_written_cannot_be_killed_and_nothing_disturbs_it() {
    let server = start(SOON_BUSY);
    let [mut client, mut other, mut blocked] = [(); 3].map(|()| server.client());
    blocked.check("SELECT 1 => +OK\nBLPOP list 0");
    other.wait_for_info("blocked_clients", "1");
    other.check("CONFIG SET maxmemory 20mb maxmemory-policy allkeys-lru => +OK");
    let script = format!(
        "redis.call('select', 1) redis.call('set', 'brief', 1, 'px', 1) redis.call('rpush', 'list', 'a')
        redis.call('setrange', 'large', 30e6, 'x') {}
        return {{redis.call('pttl', 'brief'), redis.call('llen', 'list'), redis.call('del', 'large')}}",
        until_clients(4)
    );
    client.check("CONFIG SET slowlog-log-slower-than 0 => +OK");
    begin(&mut client, &script);
    wait_until_busy(&mut other);
    other.check(
        "SCRIPT KILL => -UNKILLABLE...
        WATCH brief => +OK
        MULTI => +OK
        GET a => -BUSY...
        EXEC => -EXECABORT Transaction discarded because of: BUSY...",
    );
    let _fourth = server.client();
    client.check("=> [1, 1, 1]");
    blocked.check(r#"=> ["list", "a"]"#);
}

#[test]
fn the_script_outlives_its_client() {
    let server = start(SOON_BUSY);
    let [mut client, mut other] = [(); 2].map(|()| server.client());
    begin(
        &mut client,
        &format!("{} redis.call('set', 'done', 1)", until_clients(4)),
    );
    wait_until_busy(&mut other);
    drop(client);
    other.check("PING => -BUSY...");
    let _more = [(); 2].map(|()| server.client());
    crate::support::wait_until("the script ends", || {
        other.call("GET done").to_string() == r#""1""#
    });
    other.wait_for_info("connected_clients", "3");
}
