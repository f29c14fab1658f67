//! Reading config files, and CONFIG REWRITE.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use crate::support::{MINI_REDIS, Server, failure_to_start};

/// A folder of files, of which `redis.conf` is the main one. `HERE` in them stands for the folder.
struct Files(TempDir);

impl Files {
    fn new(main: impl AsRef<[u8]>) -> Self {
        let files = Self(TempDir::new().unwrap());
        files.write("redis.conf", main);
        files
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match str::from_utf8(text.as_ref()) {
            Ok(text) => fs::write(path, text.replace("HERE", self.0.path().to_str().unwrap())),
            Err(_) => fs::write(path, text),
        }
        .unwrap();
    }

    fn main(&self) -> String {
        format!("{}/redis.conf", self.0.path().display())
    }

    fn text(&self) -> String {
        fs::read_to_string(self.main()).unwrap()
    }

    fn start(&self, flags: &[&str]) -> Server {
        Server::launch(&[MINI_REDIS, &self.main()], flags)
    }

    fn failure(&self) -> String {
        failure_to_start(self.0.path(), &["redis.conf"])
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "# Don't \"worry\n\ntimeout 70\nhash-max-ziplist-value 2kb\nprotected-mode no\n";
    let variants = [
        clean.into(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace('\n', " \t\n  ").into_bytes(),
        clean.replace(' ', "\t").into_bytes(),
        clean
            .replace("70", "'70'")
            .replace("2kb", "\"2kb\"")
            .into_bytes(),
        clean.to_uppercase().into_bytes(),
        clean.trim_end().into(),
        format!("\u{feff}{clean}").into_bytes(),
        format!("timeout 1\n{clean}").into_bytes(),
        [b"# caf\xe9\n", clean.as_bytes()].concat(),
    ];
    for text in variants {
        Files::new(text).start(&[]).client().check(
            r#"CONFIG GET timeout protected-mode hash-max-listpack-value => ["protected-mode", "no", "timeout", "70", "hash-max-listpack-value", "2048"]"#,
        );
    }
}

#[test]
fn flags_come_after_the_file() {
    let files = Files::new("timeout 70\nhz 20\ndatabases 3\ndir HERE/missing\n");
    let server = files.start(&[
        "--timeout",
        "80",
        "--hz 30",
        "--dir",
        files.0.path().to_str().unwrap(),
    ]);
    (server.client()).check(
        r#"CONFIG GET timeout hz databases => ["timeout", "80", "hz", "30", "databases", "3"]"#,
    );
}

#[test]
fn an_error_names_the_file_the_line_and_the_cause() {
    for (line, cause) in [
        ("prot 1", "unknown directive \"prot\""),
        (
            "port\u{a0}1",
            "unknown directive \"port\\xc2\\xa0...\"; a plain space",
        ),
        ("port", "port: it needs a value"),
        ("port 1 2", "port: it takes one value"),
        ("port 1 #mine", "port: a comment needs a line of its own"),
        ("port \"1", "unbalanced quotes"),
        (
            "port 65536",
            "port: argument must be between 0 and 65535 inclusive, in \"65536\"",
        ),
        (
            "daemonize true",
            "daemonize: argument must be 'yes' or 'no'",
        ),
        (
            "client-query-buffer-limit 1.5gb",
            "client-query-buffer-limit: argument must be a memory value",
        ),
        (
            "client-query-buffer-limit 17179869184gb",
            "client-query-buffer-limit: argument must be between",
        ),
        (
            "unixsocketperm 778",
            "unixsocketperm: argument must be an octal number",
        ),
        ("dir missing", "dir: cannot enter "),
        ("dir redis.conf", "dir: cannot enter "),
        ("include missing.conf", "cannot read "),
        ("rdma-port 1", "rdma-port: RDMA is not supported"),
        (
            "hash-seed 7",
            "hash-seed: the order of keys is always random",
        ),
    ] {
        let error = Files::new(format!("# First\r\n\r\n{line}\r\n")).failure();
        assert!(
            error.starts_with(&format!("mini-redis: redis.conf:3: {cause}")),
            "{error}"
        );
    }
    let utf16: Vec<u8> = "\u{feff}port 1"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert!(
        Files::new(utf16)
            .failure()
            .contains("redis.conf: it is UTF-16")
    );
}

#[test]
fn directives_that_only_tune_get_one_notice() {
    let files =
        Files::new("activerehashing yes\nDYNAMIC-HZ no\nactiverehashing no\nimport-mode no\n");
    let log = files.start(&["--server-cpulist", "0", "1", "2"]).log();
    assert_eq!(log.matches("no effect").count(), 1);
    assert!(
        log.contains("no effect here: activerehashing, dynamic-hz, server-cpulist\n"),
        "{log}"
    );
}

#[test]
fn includes_are_read_in_place_and_in_order() {
    let files =
        Files::new("dir HERE\nhz 1\ninclude conf.d/*.conf\ninclude none/*.conf\ndatabases 4\n");
    files.write(
        "conf.d/1.conf",
        "hz 2\ntimeout 50\ndatabases 2\ninclude HERE/shared\n",
    );
    files.write("conf.d/2.conf", "include shared\nhz 3\n");
    files.write("conf.d/.#2.conf", "junk");
    files.write("shared", "timeout 60");
    let server = files.start(&[]);
    (server.client()).check(
        r#"CONFIG GET timeout hz databases => ["timeout", "60", "hz", "3", "databases", "4"]"#,
    );
}

#[test]
fn a_cycle_of_includes_is_traced() {
    let files = Files::new("\ninclude other\n");
    files.write("other", "include *.conf");
    let error = files.failure();
    assert!(
        error.contains("redis.conf:2: ") && error.contains("other:1: "),
        "{error}"
    );
    assert!(error.ends_with("redis.conf includes itself\n"), "{error}");
}

#[test]
fn rewrite_changes_only_what_differs() {
    let kept = "# Mine\r\nCLIENT-QUERY-BUFFER-LIMIT  2GB\r\nactiverehashing yes\r\n";
    let files = Files::new(format!(
        "{kept}hz 5\r\n# Zips\r\nhash-max-ziplist-value 1\r\nhz 6\r\n# End"
    ));
    let server = files.start(&[]);
    let mut client = server.client();
    client.check("CONFIG SET hz 7 hash-max-listpack-value 64 timeout 90 => +OK");
    let wanted = format!(
        "{kept}# Zips\r\nhash-max-listpack-value 64\r\nhz 7\r\n# End\r\n\
         # Generated by CONFIG REWRITE\r\nport {}\r\nbind 127.0.0.1\r\n",
        server.port
    );
    client.check("CONFIG REWRITE => +OK");
    let first = files.text();
    assert!(
        first.starts_with(&wanted) && first.contains("\ntimeout 90\r\n"),
        "{first}"
    );
    client.check("CONFIG REWRITE => +OK");
    assert_eq!(files.text(), first);
}

#[test]
fn a_rewritten_value_outlasts_an_include() {
    let files = Files::new("hz 5\ninclude HERE/other\n");
    files.write("other", "hz 6\ntimeout 60\n");
    (files.start(&[]).client()).check("CONFIG SET hz 7 timeout 0 => +OK\nCONFIG REWRITE => +OK");
    (files.start(&[]).client()).check(r#"CONFIG GET timeout hz => ["timeout", "0", "hz", "7"]"#);
}

#[test]
fn rewritten_save_points_do_not_add_to_included_ones() {
    let files = Files::new("include HERE/other\n");
    files.write("other", "save 500 5\n");
    (files.start(&[]).client()).check("CONFIG SET save \"600 6\" => +OK\nCONFIG REWRITE => +OK");
    let text = files.text();
    assert!(text.contains("\nsave \"\"\nsave 600 6\n"), "{text}");
}

#[test]
fn a_clients_text_stays_text() {
    let files = Files::new("enable-protected-configs yes\n");
    let text = r#""a\"\r\nhz 77\n\'\\ #\x00\xc3\xa9""#;
    let set = format!("CONFIG SET tls-key-file {text} => +OK\nCONFIG REWRITE => +OK");
    files.start(&[]).client().check(&set);
    let get = format!(r#"CONFIG GET tls-key-file hz => ["tls-key-file", {text}, "hz", "10"]"#);
    files.start(&[]).client().check(&get);
}

#[test]
fn rewrite_keeps_a_link_and_the_mode() {
    let files = Files::new("");
    let real = files.0.path().join("real");
    fs::rename(files.main(), &real).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, files.main()).unwrap();
    files
        .start(&["--hz", "8"])
        .client()
        .check("CONFIG REWRITE => +OK");
    assert!(fs::read_to_string(&real).unwrap().contains("\nhz 8\n"));
    assert_eq!(
        fs::metadata(&real).unwrap().permissions().mode() & 0o777,
        0o640
    );
    assert_eq!(fs::read_dir(&files.0).unwrap().count(), 2);
}

#[test]
fn rewrite_leaves_a_broken_file_alone_and_restores_a_lost_one() {
    (Server::start(&[]).client())
        .check("CONFIG REWRITE => -ERR The server is running without a config file");
    let files = Files::new("hz 8\n");
    let server = files.start(&[]);
    files.write("redis.conf", "hz eight\n");
    let error = format!("-ERR Rewriting config file: {}:1: hz: ...", files.main());
    server.client().check(&format!("CONFIG REWRITE => {error}"));
    assert_eq!(files.text(), "hz eight\n");
    fs::remove_file(files.main()).unwrap();
    server.client().check("CONFIG REWRITE => +OK");
    assert!(files.text().contains("\nhz 8\n"));
}

#[test]
fn a_misplaced_password_stays_out_of_the_error() {
    let files = Files::new("requirepass=hunter2\n");
    for args in [
        &["redis.conf"][..],
        &["--requirepass=hunter2"],
        &["--requirepass\u{a0}hunter2"],
        &["requirepass", "hunter2"],
    ] {
        let error = failure_to_start(files.0.path(), args);
        assert!(
            error.contains("requirepass") && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn a_refusal_goes_by_the_final_value() {
    let files = Files::new("rdma-port 1\nimport-mode yes\ninclude HERE/more.conf\n");
    files.write("more.conf", "import-mode no\n");
    assert!(files.failure().contains("redis.conf:1: rdma-port"));
    let server = files.start(&["--rdma-port", "0"]);
    server.client().check("CONFIG REWRITE => +OK");
}

#[test]
fn an_ignored_directive_reads_back_and_is_rewritten() {
    let files = Files::new("ACTIVEREHASHING yes\nserver-cpulist 0  1 2\n");
    let server = files.start(&[]);
    let mut client = server.client();
    client.call_words([
        "CONFIG",
        "SET",
        "proc-title-template",
        "a\nport 1",
        "activerehashing",
        "no",
    ]);
    assert!(
        client
            .call_words(["CONFIG", "SET", "proc-title-template", &"x".repeat(4097)])
            .is_error()
    );
    client.check("CONFIG REWRITE => +OK");
    assert!(
        files
            .text()
            .starts_with("activerehashing no\nserver-cpulist 0  1 2\n")
    );
    files.start(&[]).client().check(
        r#"CONFIG GET activerehashing server-cpulist => ["activerehashing", "no", "server-cpulist", "0 1 2"]
        CONFIG GET proc-title-template => ["proc-title-template", "a\nport 1"]"#,
    );
}

#[test]
fn a_flags_value_may_look_like_anything() {
    for password in ["--port", "--help", "--version", "-", "#a", "a b", "\"a\""] {
        let server = Server::start(&["--save 1", "2", "--save", "--requirepass", password]);
        let mut client = server.client();
        assert_eq!(client.call_words(["AUTH", password]).to_string(), "+OK");
        client.check(r#"CONFIG GET save => ["save", ""]"#);
    }
}

#[test]
fn every_directive_that_is_accepted_reads_back() {
    let server = Server::start(&[]);
    let all = server.client().call("CONFIG GET *");
    let names = Vec::from_iter(all.items().iter().step_by(2).map(|name| name.text()));
    assert!(mini_redis::config::Lacking::all().all(|it| names.contains(&it.name())));
    server.client().check(
        r#"CONFIG GET activerehashing => ["activerehashing", "yes"]
        CONFIG SET activerehashing no => +OK
        CONFIG GET activerehashing => ["activerehashing", "no"]"#,
    );
}
