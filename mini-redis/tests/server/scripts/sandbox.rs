//! What a script cannot reach, change or use up.

use super::*;

#[test]
fn files_processes_modules_and_bytecode_are_out_of_reach() {
    let server = start("");
    let mut client = server.client();
    for name in
        "io require package module dofile loadfile debug getfenv setfenv newproxy print".split(' ')
    {
        let error = format!(
            "-ERR user_script:1: Script attempted to access nonexistent global variable '{name}'"
        );
        check(
            &mut client,
            &format!("return loadstring('return {name}', '@user_script')() => {error}..."),
        );
    }
    check(
        &mut client,
        r#"
        return {type(os.execute), type(os.getenv), type(os.exit), type(os.clock)} => ["nil", "nil", "nil", "function"]
        return select(2, loadstring(string.dump(function() end))) => "attempt to load a binary chunk"
        local p = {string.dump(function() end)} return select(2, load(function() return table.remove(p) end)) => "attempt to load a binary chunk"
        local p = {'7', 'return '} return load(function() return table.remove(p) end)() => 7
    "#,
    );
    let bytecode = eval(&mut client, "return string.dump(function() end)");
    let refusal = client.call_words([b"EVAL", bytecode.bytes(), b"0"]);
    assert!(
        refusal.text().ends_with("attempt to load a binary chunk"),
        "{refusal}"
    );
}

#[test]
fn one_script_leaves_nothing_for_the_next() {
    let server = start("");
    let mut client = server.client();
    for attempt in [
        "x = 1",
        "redis = 1",
        "_G.x = 1",
        "redis.call = 1",
        "string.len = 1",
        "rawset(_G, 'x', 1)",
        "rawset(cjson, 'encode', 1)",
        "table.insert(math, 1)",
        "getmetatable('').__index = 1",
        "getmetatable('').__index.len = 1",
        "rawget(_G, 'string').len = 1",
        "coroutine.wrap(loadstring('x = 1'))()",
    ] {
        let refusal = eval(&mut client, attempt);
        assert!(
            refusal
                .text()
                .contains("Attempt to modify a readonly table"),
            "{attempt}: {refusal}"
        );
    }
    check(
        &mut client,
        "
        setmetatable(_G, nil) => -ERR user_script:1: cannot change a protected metatable...
        KEYS[1] = 'a' return KEYS[1]:len() => 1
        return #KEYS => 0
    ",
    );
}

#[test]
fn passing_the_memory_limit_fails_only_the_script() {
    let server = start("--script-memory-limit 4mb");
    let mut client = server.client();
    client.call_words(["SET", "long", &"x".repeat(1 << 20)]);
    let twins = "local t = {} for i = 1, 60 do t = {t, t} end";
    let copies = "local s, t = redis.call('get', 'long'), {} for i = 1, 7000 do t[i] = s end";
    for greedy in [
        "return string.rep('x', 2^30)",
        "local t = {} while true do t[#t + 1] = {} end",
        "local s = 'x' while true do s = s .. s end",
        "coroutine.wrap(function() local s = 'x' while true do s = s .. s end end)()",
        "local t = {} while true do t[#t + 1] = cjson.decode('[[], [], []]') end",
        "local t = {} while true do t[#t + 1] = redis.call('time') end",
        "return redis.call('mget', 'long', 'long', 'long', 'long', 'long')",
        &format!("{twins} return t"),
        &format!("{twins} return cjson.encode(t)"),
        &format!("{copies} return t"),
        &format!("{copies} return cmsgpack.pack(t)"),
        &format!("{copies} return struct.pack(('s'):rep(#t), unpack(t))"),
        &format!("{copies} return redis.call('rpush', 'list', unpack(t))"),
    ] {
        let failure = eval(&mut client, greedy);
        assert!(
            failure.is_error() && failure.text().contains("memory"),
            "{greedy}: {failure}"
        );
        check(&mut client, "return #redis.call('get', 'long') => 1048576");
    }
    assert!(client.info("used_memory_peak").parse::<usize>().unwrap() < 64 << 20);
}

#[test]
fn loaded_scripts_count_against_the_limit_until_they_are_flushed() {
    let server = start("--script-memory-limit 1mb");
    let mut client = server.client();
    let padding = "x".repeat(50_000);
    let load =
        |number| client.call_words(["SCRIPT", "LOAD", &format!("return '{number}{padding}'")]);
    let refusal = (0..30).map(load).find(Value::is_error).unwrap();
    assert!(refusal.text().ends_with("not enough memory"), "{refusal}");
    client.check("SCRIPT FLUSH => +OK");
    check(&mut client, "return #('x'):rep(200000) => 200000");
}

#[test]
fn depth_and_huge_counts_fail_only_the_script() {
    let server = start("");
    let mut client = server.client();
    let cycle = "local t = {} t[1] = t";
    check(
        &mut client,
        &format!(
            r#"
        {cycle} return t => -ERR reached lua stack limit
        local t = {{}} t.map = {{[t] = t}} return t => -ERR reached lua stack limit
        {cycle} return cjson.encode(t) => -ERR user_script:1: Cannot serialise, excessive nesting (1001)...
        {cycle} return #cmsgpack.pack(t) => 17
        return cjson.decode(('['):rep(1e5)) => -ERR user_script:1: Found too many nested data structures...
        return cmsgpack.unpack(('\145'):rep(1e5)) => -ERR user_script:1: Too many nested data structures...
        return cmsgpack.unpack(('\144'):rep(1e5)) => -ERR user_script:1: too many results...
        local function f() return 1 + f() end f() => -ERR user_script:1: stack overflow...
        local function f() ('a'):gsub('a', f) end f() => -ERR C stack overflow...
        return loadstring(('('):rep(1e5)) => nil
        return ('a'):rep(3e5):find(('a?'):rep(3e5)) => -ERR user_script:1: pattern too complex...
        return unpack({{}}, -2^31, 2^31 - 1) => -ERR user_script:1: too many results to unpack...
        table.insert({{}}, -2^31, 1) => -ERR user_script:1: bad argument #2 to 'insert' (position out of bounds)...
        {SPARSE} table.insert(t, 1, 1) => -ERR user_script:1: bad argument #2 to 'insert' (position out of bounds)...
        {SPARSE} table.remove(t, 1) => -ERR user_script:1: bad argument #2 to 'remove' (position out of bounds)...
        local t = {{}} for i = 1, 2e6 do t[i] = i end table.insert(t, 1, 7) return table.remove(t, 1) => 7
        return (''):rep(2^31 - 1) => ""
        local t = {{3, 1, 2}} table.sort(t) return t => [1, 2, 3]
        table.sort({{1, 'a'}}) => -ERR attempt to compare string with number...
        return table.foreachi({{5}}, math.max) => 5
        error(setmetatable({{}}, {{__index = function() {SPIN} end}})) => -ERR unknown error...
    "#
        ),
    );
    // The deepest of each kind, one on top of the other.
    let deepest = "local function f(n)
        if n > 0 then return (('a'):gsub('a', function() return f(n - 1) end)) end
        return #cjson.encode(cjson.decode(('['):rep(1000) .. (']'):rep(1000))) end return f(190)";
    assert_eq!(eval(&mut client, deepest).to_string(), r#""2000""#);
    for call in [
        "cjson.encode",
        "bit.bor",
        "cmsgpack.pack",
        "redis.acl_check_cmd",
    ] {
        let crowded = format!(
            "local t = {{}} for i = 1, 7990 do t[i] = {{}} end pcall({call}, unpack(t)) return 1"
        );
        assert_eq!(eval(&mut client, &crowded), Value::Integer(1), "{call}");
    }
}
