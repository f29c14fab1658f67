//! Users that come from the configuration or from an ACL file, and go back there.

use std::fs;
use std::process::Command;

use tempfile::NamedTempFile;

use crate::support::{MINI_REDIS, Server};

fn file_with(text: &str) -> (NamedTempFile, String) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let path = file.path().to_str().unwrap().to_owned();
    (file, path)
}

/// What a server that must not start prints.
fn refusal(args: &[&str]) -> String {
    let output = Command::new(MINI_REDIS)
        .args(args)
        .args(["--port", "0"])
        .output()
        .unwrap();
    assert!(!output.status.success());
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_file_from_another_editor_loads() {
    let (_file, path) = file_with(
        "\u{feff}# The team\r\n\r\n  USER ann ON\t>pw ~* +GET (+set ~a)\r\nuser default off",
    );
    let server = Server::start(&["--aclfile", &path]);
    server.client().check("PING => -NOAUTH...\nAUTH ann pw => +OK\nGET k => nil\nSET a 1 => +OK\nSET b 1 => -NOPERM...");
}

#[test]
fn requirepass_guards_a_default_user_that_the_file_leaves_out() {
    let (_file, path) = file_with("user ann on >pw\n");
    let server = Server::start(&["--aclfile", &path, "--requirepass", "sesame"]);
    server.client().check("AUTH sesame => +OK\nACL LOAD => +OK");
    server.client().check("PING => -NOAUTH...");
}

#[test]
fn a_bad_file_changes_nothing_and_its_errors_name_the_lines() {
    let (_file, path) = file_with("user ann on >pw +ping\n");
    let server = Server::start(&["--aclfile", &path]);
    let mut client = server.client();
    let before = client.call("ACL LIST");
    fs::write(
        &path,
        "user bob on\nuser cy +nope\n\nuser bob\n>sesame\nuser di >open sesame\nuser\u{a0}ed",
    )
    .unwrap();
    for error in [
        client.call("ACL LOAD").to_string(),
        refusal(&["--aclfile", &path]),
    ] {
        for expected in [
            "2: Error in applying operation '+nope'",
            "4: Duplicate user 'bob'",
            "5: should start with user",
            "6: Syntax error",
            "7: should start with user keyword followed by the username (the line has a no-break",
        ] {
            assert!(error.contains(&format!("{path}:{expected}")), "{error}");
        }
        assert!(!error.contains("sesame"), "{error}");
    }
    assert_eq!(client.call("ACL LIST"), before);
}

#[test]
fn loading_closes_only_the_users_that_are_gone() {
    let (_file, path) = file_with("user ann on nopass +ping\nuser bob on nopass +ping\n");
    let server = Server::start(&["--aclfile", &path]);
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| {
        let mut client = server.client();
        client.check(&format!("AUTH {name} x => +OK"));
        client
    });
    fs::write(&path, "user ann on nopass +echo\n").unwrap();
    server.client().check("ACL LOAD => +OK");
    ann.check("PING => -NOPERM...");
    assert_eq!(bob.read_to_end(), b"");
}

#[test]
fn saved_users_load_the_same() {
    let (_file, path) = file_with("");
    let server = Server::start(&["--aclfile", &path]);
    let mut client = server.client();
    client.check(
        r#"ACL SETUSER ann on ">a b" "~\xff\"'" %R~#r &c +@read -get (~x +set) => +OK
        ACL SAVE => +OK"#,
    );
    let again = Server::start(&["--aclfile", &path]);
    assert_eq!(again.client().call("ACL LIST"), client.call("ACL LIST"));
    again.client().check(r#"AUTH ann "a b" => +OK"#);
}

#[test]
fn user_lines_are_checked_at_the_start() {
    let server = Server::start(&["--user", "ann", "on", ">pw", "+ping", "--user", "bob"]);
    server.client().check(
        r#"ACL USERS => ["ann", "bob", "default"]
        ACL SAVE => -ERR This Redis instance is not configured to use an ACL file...
        AUTH ann pw => +OK"#,
    );
    let (_file, path) = file_with("user ann on\n\nuser bob allkeys ~k\n");
    for (args, expected) in [
        (&["--user", "ann", "+nope"][..], "'+nope'"),
        (
            &[&path],
            &format!("{path}:3: user: Error in applying operation '~k'"),
        ),
        (
            &["--user", "ann", "--aclfile", "users.acl"],
            "not from both",
        ),
        (&["--aclfile", "no-such.acl"], "opening file 'no-such.acl'"),
    ] {
        let error = refusal(args);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn users_survive_config_rewrite() {
    let (_included, included) = file_with("user ann on >old\n");
    let (_file, path) = file_with(&format!("user gone on\ninclude {included}\n"));
    let server = Server::launch(&[MINI_REDIS, &path], &[]);
    let mut client = server.client();
    client.check(
        r#"ACL SETUSER ann resetpass >sesame "~\"é'" +get (~x +set) => +OK
        ACL DELUSER gone => 1
        CONFIG SET requirepass pw => +OK
        CONFIG REWRITE => +OK"#,
    );
    let text = fs::read_to_string(&path).unwrap();
    assert!(
        !text.contains("sesame") && !text.contains("user default"),
        "{text}"
    );
    let again = Server::launch(&[MINI_REDIS, &path], &[]);
    let mut other = again.client();
    other.check("PING => -NOAUTH...\nAUTH pw => +OK");
    assert_eq!(other.call("ACL LIST"), client.call("ACL LIST"));
    client.check(
        r#"ACL DELUSER ann => 1
        CONFIG REWRITE => -ERR Rewriting config file: an included file would bring the user "ann" back"#,
    );
}

#[test]
fn valkeys_rule_for_all_databases_loads_and_its_others_are_refused() {
    let disk = crate::support::Disk::empty();
    disk.write(
        "users.acl",
        "user default on nopass ~* &* alldbs +@all (alldbs -@all +get)\n",
    );
    disk.start("--aclfile users.acl")
        .client()
        .check("SELECT 5 => +OK");
    for (rules, shown) in [
        ("db=0,1", "'db=0,1': Limiting a user to some databases"),
        (">secret resetdbs", "'resetdbs': Limiting"),
        (">secret ~* allcomands", "'allcomands': Syntax error"),
        (">my secret", "word 2 after the name is not a rule"),
        ("on secret ~*", "word 2 after the name is not a rule"),
    ] {
        disk.write("users.acl", format!("user a {rules}\n"));
        let error = disk.refusal("--aclfile users.acl");
        assert!(
            error.contains(shown) && !error.contains("secret"),
            "{error}"
        );
    }
}
