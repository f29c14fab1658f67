//! A connection that starts in the clear and is encrypted on request, with just enough of SMTP for
//! real clients to do that. It delivers no mail.
//!
//! ```sh
//! openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -out smtp.crt -keyout smtp.key
//! cargo run -p ae-examples --bin starttls smtp.crt smtp.key
//! openssl s_client -quiet -starttls smtp -CAfile smtp.crt -connect 127.0.0.1:7000
//! ```

use std::error::Error;

use ae::EventLoop;
use ae::net::tls::{ClientAuth, Identity, ServerSettings};
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener, Stream};

const MOST_CLIENTS: usize = 1000;
/// SMTP's limit for a command, with its line end.
const LONGEST_LINE: usize = 512;
const MOST_UNSENT: usize = 1 << 20;

struct Server {
    sessions: Connections<Session>,
    tls: ServerSettings,
}

/// All that a client has told us.
#[derive(Default)]
struct Session {
    name: Option<String>,
}

impl Server {
    fn reply(&mut self, id: ConnectionId, text: &str) {
        self.sessions.write(id, format!("{text}\r\n").as_bytes());
    }

    /// `rest` is what the client has sent behind `line`.
    fn answer(&mut self, id: ConnectionId, line: &str, rest: &mut Input) {
        let is_tls = self.sessions.stream(id).is_some_and(Stream::is_tls);
        let Some(session) = self.sessions.data_mut(id) else {
            return;
        };
        let (verb, argument) = line.split_once(' ').unwrap_or((line, ""));
        match verb.to_ascii_uppercase().as_str() {
            "EHLO" if argument.is_empty() => self.reply(id, "501 EHLO needs your name"),
            "EHLO" => {
                session.name = Some(argument.to_owned());
                let offer = if is_tls { "" } else { "250-STARTTLS\r\n" };
                self.reply(id, &format!("250-localhost\r\n{offer}250 PIPELINING"));
            }
            "STARTTLS" if is_tls => self.reply(id, "503 TLS is already on"),
            "STARTTLS" => {
                // This reply leaves in the clear, because it is queued first.
                self.reply(id, "220 go ahead");
                // Anyone on the path could have put commands in `rest`. The handshake takes those
                // bytes and fails on them, so they never pass for encrypted ones.
                if self.sessions.accept_tls(id, &self.tls, Some(rest)).is_err() {
                    self.sessions.abort(id);
                }
            }
            "MAIL" if !is_tls => self.reply(id, "530 say STARTTLS first"),
            "MAIL" => match session.name.clone() {
                Some(name) => self.reply(id, &format!("250 OK, {name}")),
                None => self.reply(id, "503 say EHLO first"),
            },
            "NOOP" => self.reply(id, "250 OK"),
            "QUIT" => {
                self.reply(id, "221 bye");
                self.sessions.close(id);
            }
            _ => self.reply(id, "500 unknown command"),
        }
    }
}

impl Handler for Server {
    type Data = Session;

    fn connections(&mut self) -> &mut Connections<Session> {
        &mut self.sessions
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        while let Some(end) = input.iter().take(LONGEST_LINE).position(|&b| b == b'\n') {
            // A reply may quote the line, so it must hold no control characters.
            let line = input[..end].trim_ascii().escape_ascii().to_string();
            input.consume(end + 1);
            self.answer(id, &line, input);
        }
        if input.len() >= LONGEST_LINE {
            self.reply(id, "500 line too long");
            self.sessions.close(id);
        }
    }

    fn on_handshake(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        // What came in the clear may have been forged, so the client starts again (RFC 3207).
        if let Some(session) = self.sessions.data_mut(id) {
            *session = Session::default();
        }
    }

    fn on_close(&mut self, _: &mut EventLoop<Self>, _: ConnectionId, _: Session, why: CloseReason) {
        if !matches!(why, CloseReason::Closed) {
            eprintln!("lost a client: {why}");
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (Some(chain), Some(key)) = (args.next(), args.next()) else {
        return Err("usage: starttls CERTIFICATE KEY [PORT]".into());
    };
    let tls = ServerSettings::new(&Identity::from_files(chain, key)?, ClientAuth::Off)?;
    let port = args.next().map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);

    let (mut el, sessions) = (EventLoop::new()?, Connections::new());
    listener.accept_on(&mut el, |el, server: &mut Server, stream| {
        let added = match stream {
            Ok(stream) if server.sessions.len() >= MOST_CLIENTS => {
                return stream.refuse(b"421 too many clients\r\n");
            }
            stream => stream.and_then(|stream| server.sessions.add(el, stream, Session::default())),
        };
        match added {
            Ok(id) => {
                server.sessions.set_output_limit(id, MOST_UNSENT);
                server.reply(id, "220 localhost ESMTP");
            }
            Err(error) => eprintln!("could not accept: {error}"),
        }
    })?;
    el.set_before_sleep(net::flush);
    Ok(el.run(&mut Server { sessions, tls })?)
}
