//! SORT's permissions and limits. The differential test has its options.

use crate::support::Server;

#[test]
fn patterns_fetch_strings_and_fields() {
    Server::start(&[]).client().check(
        r##"RPUSH ids 1 2 3 => 3
        MSET rank:1 30 rank:2 10 => +OK
        HSET user:1 name ann => 1
        SORT ids BY rank:* GET # GET user:*->name => ["3", nil, "2", nil, "1", "ann"]
        SORT ids BY rank:* DESC LIMIT 0 2 GET user:*->name STORE names => 2
        LRANGE names 0 -1 => ["ann", ""]
        SORT names => -ERR One or more scores can't be converted into double
        SORT missing STORE names => 0
        EXISTS names => 0"##,
    );
}

#[test]
fn patterns_need_one_selector_that_allows_the_command_and_reads_every_key() {
    const BY: &str = "-ERR BY option of SORT denied due to insufficient ACL permissions.";
    const GET: &str = "-ERR GET option of SORT denied due to insufficient ACL permissions.";
    let server = Server::start(&[]);
    let [mut admin, mut ann] = [(); 2].map(|()| server.client());
    admin.check("RPUSH mine 1 => 1\nSET secret:1 5 => +OK\nACL SETUSER ann on nopass => +OK");
    ann.check("AUTH ann x => +OK");
    for (rules, is_allowed) in [
        ("+@all ~mine", false),
        ("+@all ~mine %W~*", false),
        ("+@all ~mine (+get ~*)", false),
        ("+@all %R~*", true),
        ("+@all ~mine (+sort_ro ~*)", true),
    ] {
        admin.call(&format!("ACL SETUSER ann resetkeys clearselectors {rules}"));
        let [by, get] = if is_allowed {
            [r#"["1"]"#, r#"["5"]"#]
        } else {
            [BY, GET]
        };
        ann.check(&format!(
            "SORT_RO mine BY nosort => [\"1\"]
            SORT_RO mine BY secret:* => {by}
            SORT_RO mine GET secret:* => {get}
            SORT mine STORE secret:1 LIMIT 0 0 junk => -..."
        ));
    }
    ann.check("SORT mine BY store STORE secret:1 => -NOPERM...");
}

#[test]
fn lookups_that_would_take_without_end_are_refused() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("SETRANGE weight:1 10000000 x => 10000001");
    client.call_words(["RPUSH", "ids"].into_iter().chain(["1"; 1000]));
    client.check("SORT ids BY weight:* => -ERR SORT would look up more than 4 GiB");
    client.check(
        "SET kept as-it-was => +OK
        SORT ids GET weight:* STORE kept => -ERR SORT would store over 512 MiB more than it sorts
        GET kept => \"as-it-was\"",
    );
    let reply = client.call_words(["SORT", "ids", "GET", &"*".repeat(4097)]);
    assert_eq!(reply.text(), "ERR pattern is longer than 4096 bytes");
}
