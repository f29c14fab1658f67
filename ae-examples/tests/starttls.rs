//! Talks to the starttls example with Python's smtplib, with OpenSSL and in the clear.

mod support;

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, io};

use tempfile::TempDir;

use support::{Client, Server, line, say};

struct Smtp {
    server: Server,
    certificate: PathBuf,
    _folder: TempDir,
}

impl Smtp {
    fn start() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let [certificate, key] = ["smtp.crt", "smtp.key"].map(|name| folder.path().join(name));
        fs::write(&certificate, made.cert.pem()).unwrap();
        fs::write(&key, made.signing_key.serialize_pem()).unwrap();
        Self {
            server: Server::start(env!("CARGO_BIN_EXE_starttls"), &[&certificate, &key]),
            certificate,
            _folder: folder,
        }
    }

    fn greeted_client(&self) -> Client {
        let mut client = self.server.connect();
        assert_eq!(line(&mut client), "220 localhost ESMTP");
        client
    }

    /// Runs `script` with a connected `smtp` and a `context` that trusts the server.
    fn python(&self, script: &str) -> String {
        let prelude = "
import smtplib, ssl, sys
smtp = smtplib.SMTP('127.0.0.1', int(sys.argv[1]), 'localhost', timeout=60)
context = ssl.create_default_context(cafile=sys.argv[2])";
        let output = Command::new("python3")
            .args(["-c", &format!("{prelude}{script}")])
            .arg(self.server.address.port().to_string())
            .arg(&self.certificate)
            .output()
            .expect("this test needs python3");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

#[test]
fn smtplib_upgrades_and_must_introduce_itself_again() {
    let script = "
print(smtp.ehlo('before')[0], smtp.has_extn('starttls'))
print(smtp.mail('a@localhost'))
print(smtp.starttls(context=context))
print(smtp.mail('a@localhost'))
print(smtp.ehlo('after')[0], smtp.has_extn('starttls'))
print(smtp.mail('a@localhost'))
print(smtp.docmd('STARTTLS'))
smtp.send(b'EHLO a\\x1b\\rb\\r\\n')
smtp.getreply()
print(smtp.mail('a@localhost')[1].decode())
print(smtp.noop(), smtp.quit())";
    let expected = r"250 True
(530, b'say STARTTLS first')
(220, b'go ahead')
(503, b'say EHLO first')
250 False
(250, b'OK, after')
(503, b'TLS is already on')
OK, a\x1b\rb
(250, b'OK') (221, b'bye')
";
    assert_eq!(Smtp::start().python(script), expected);
}

#[test]
fn openssl_upgrades() {
    let smtp = Smtp::start();
    let mut openssl = Command::new("openssl")
        .args(["s_client", "-quiet", "-verify_return_error"])
        .args(["-starttls", "smtp", "-CAfile"])
        .arg(&smtp.certificate)
        .args(["-connect", &smtp.server.address.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("this test needs openssl");
    let commands = b"MAIL FROM:<>\r\nQUIT\r\n";
    openssl.stdin.take().unwrap().write_all(commands).unwrap();
    let output = openssl.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(output.stdout, b"503 say EHLO first\r\n221 bye\r\n");
}

#[test]
fn a_plain_command_behind_starttls_is_never_answered() {
    let smtp = Smtp::start();
    // The first round shows that the script can succeed.
    let script = |behind: &str| {
        format!(
            "
smtp.send(b'STARTTLS\\r\\n{behind}')
print(smtp.getreply()[0])
try:
    secure = context.wrap_socket(smtp.sock, server_hostname='127.0.0.1')
    secure.sendall(b'QUIT\\r\\n')
    print(secure.recv(100))
except (ssl.SSLError, ConnectionError):
    print('no handshake')"
        )
    };
    assert_eq!(smtp.python(&script("")), "220\nb'221 bye\\r\\n'\n");
    assert_eq!(smtp.python(&script(r"NOOP\r\n")), "220\nno handshake\n");

    // Nor is it answered in the clear: all that follows is one TLS alert.
    let mut client = smtp.greeted_client();
    say(&mut client, "STARTTLS\r\nNOOP\r\n");
    assert_eq!(line(&mut client), "220 go ahead");
    let mut rest = Vec::new();
    client.read_to_end(&mut rest).unwrap();
    assert!(matches!(rest[..], [21, 3, _, 0, 2, _, _]), "{rest:?}");
}

#[test]
fn bad_commands_get_errors_and_a_long_line_ends_the_connection() {
    let smtp = Smtp::start();
    let mut client = smtp.greeted_client();
    say(&mut client, "\r\nEHLO\r\n");
    for length in [512, 513] {
        say(&mut client, &format!("{:1$}\r\n", "noop", length - 2));
    }
    assert_eq!(
        io::read_to_string(client).unwrap(),
        "500 unknown command\r\n501 EHLO needs your name\r\n250 OK\r\n500 line too long\r\n"
    );
}
