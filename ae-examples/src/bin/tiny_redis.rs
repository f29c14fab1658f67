//! A whole Redis server on bare file events, which `docs/mini-redis/tutorial.md` walks through.
//!
//! Its functions are named after mini-redis's stages, and stand in the order of a request.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::{self, ErrorKind::WouldBlock, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, RawFd};
use std::time::{Duration, Instant};
use std::{env, error::Error, mem, num::NonZeroU32, rc::Rc, str::FromStr};

use ae::{EventLoop, Interest, Next};

// Whatever a client can make grow has a limit.
const MAX_CLIENTS: usize = 1000;
const MAX_LINE: usize = 16 << 10;
const MAX_ARGS: usize = 1024;
const MAX_REQUEST: usize = 4 << 20;
const MAX_OUTPUT: usize = 32 << 20;
const MAX_MEMORY: usize = 64 << 20;

type Loop = EventLoop<Server>;
type Bytes = Vec<u8>;
/// A reply in RESP without its last CRLF, or the text of an error.
type Outcome<T = Bytes> = Result<T, &'static str>;

/// All the state. The loop lends it to one callback at a time, so nothing is locked.
#[derive(Default)]
struct Server {
    db: Db,
    clients: HashMap<RawFd, Client>,
    /// The sockets that had an event in this iteration.
    to_flush: Vec<Rc<TcpStream>>,
}

#[derive(Default)]
struct Client {
    input: Bytes,
    /// The arguments of a request that has partly arrived, and how many more it has.
    args: Vec<Bytes>,
    missing: usize,
    output: VecDeque<u8>,
    /// It is read no more, and is closed once its output has gone.
    is_closing: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let port = env::args().nth(1).map_or(Ok(7000), |port| port.parse())?;
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    listener.set_nonblocking(true)?;
    println!("listening on {}", listener.local_addr()?);

    let (mut el, fd) = (Loop::new()?, listener.as_raw_fd());
    el.create_file_event(listener, Interest::READABLE, |el, server, listener, _| {
        // Out of descriptors, the listener stays readable and would spin. It rests until cron.
        if accept(el, server, listener).is_err_and(|error| error.kind() != WouldBlock) {
            let _ = el.set_interest(listener, Interest::empty());
        }
    })?;
    el.set_before_sleep(before_sleep);
    el.create_time_event(Duration::ZERO, move |el, server, _| cron(el, server, fd));
    Ok(el.run(&mut Server::default())?)
}

/// Turns one connection into a client, with a file event of its own.
fn accept(el: &mut Loop, server: &mut Server, listener: &TcpListener) -> io::Result<()> {
    let (mut socket, _) = listener.accept()?;
    socket.set_nonblocking(true)?;
    socket.set_nodelay(true)?;
    if server.clients.len() >= MAX_CLIENTS {
        return socket.write_all(b"-ERR max number of clients reached\r\n");
    }
    let (fd, socket) = (socket.as_raw_fd(), Rc::new(socket));
    // The same callback runs when the socket is writable, so it always asks for a flush.
    el.create_file_event(socket, Interest::READABLE, move |_, server, socket, _| {
        if let Some(client) = server.clients.get_mut(&fd).filter(|c| !c.is_closing) {
            read(&mut server.db, client, socket);
        }
        server.to_flush.push(Rc::clone(socket));
    })?;
    server.clients.insert(fd, Client::default());
    Ok(())
}

/// Reads once, so that a busy client cannot starve the others. The loop calls again for the rest.
fn read(db: &mut Db, client: &mut Client, mut socket: &TcpStream) {
    let mut buffer = [0; 16 << 10];
    match socket.read(&mut buffer) {
        Ok(count @ 1..) => client.input.extend(&buffer[..count]),
        Err(error) if error.kind() == WouldBlock => return,
        _ => client.is_closing = true,
    }
    execute(db, client);
}

/// Takes one line or one argument from `input`, and returns its length: 0 if it is not all there.
fn parse(input: &[u8], args: &mut Vec<Bytes>, missing: &mut usize) -> Outcome<usize> {
    let Some(newline) = input.iter().take(MAX_LINE).position(|&byte| byte == b'\n') else {
        let may_end_later = input.len() < MAX_LINE;
        return may_end_later.then_some(0).ok_or("line too long");
    };
    let (line, after) = (input[..newline].trim_ascii_end(), newline + 1);
    let at_most = |most, text| number(text).filter(|&count: &usize| count <= most);
    match (*missing, line) {
        // `*2` starts a request of two arguments. Any other line is a whole, inline request.
        (0, [b'*', n @ ..]) => *missing = at_most(MAX_ARGS, n).ok_or("invalid multibulk length")?,
        (0, _) => {
            let words = line.split(u8::is_ascii_whitespace);
            args.extend(words.filter(|word| !word.is_empty()).map(Vec::from));
        }
        // `$5` starts an argument of five bytes. One that is too long is refused before it comes.
        (_, [b'$', n @ ..]) => {
            let room = MAX_REQUEST - args.iter().map(Vec::len).sum::<usize>();
            let end = after + at_most(room, n).ok_or("invalid bulk length")? + 2;
            let Some(arg) = input.get(after..end) else {
                return Ok(0);
            };
            args.push(arg.strip_suffix(b"\r\n").ok_or("expected CRLF")?.to_vec());
            *missing -= 1;
            return Ok(end);
        }
        _ => return Err("expected '$'"),
    }
    Ok(after)
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Runs every whole request in the input. That is all there is to pipelining.
fn execute(db: &mut Db, client: &mut Client) {
    let mut used = 0;
    while !client.is_closing {
        match parse(&client.input[used..], &mut client.args, &mut client.missing) {
            Ok(0) => break,
            Ok(length) => used += length,
            Err(why) => {
                // There is no telling where the next request starts.
                reply(client, Err(&format!("ERR Protocol error: {why}")));
                client.is_closing = true;
                break;
            }
        }
        if client.missing == 0 && !client.args.is_empty() {
            let args = mem::take(&mut client.args);
            reply(client, call(db, &args[0], &args[1..]));
        }
    }
    client.input.drain(..used);
}

type Handler = fn(&mut Db, &[Bytes]) -> Outcome;
/// Each command's name, the numbers of arguments that may follow it, and its function.
const COMMANDS: &[(&[u8], &[usize], Handler)] = &[
    (b"PING", &[0], |_, _| Ok("+PONG".into())),
    (b"ECHO", &[1], |_, args| Ok(bulk(&args[0]))),
    (b"SET", &[2, 4], set),
    (b"GET", &[1], get),
    (b"DEL", &[1], del),
    (b"INCR", &[1], incr),
];

/// Checks the name and the number of arguments, so that no handler has to.
fn call(db: &mut Db, name: &[u8], args: &[Bytes]) -> Outcome {
    match COMMANDS.iter().find(|row| name.eq_ignore_ascii_case(row.0)) {
        Some((_, counts, handler)) if counts.contains(&args.len()) => handler(db, args),
        Some(_) => Err("ERR wrong number of arguments"),
        None => Err("ERR unknown command"),
    }
}

/// Only queues the reply, so that many can leave in one write.
fn reply(client: &mut Client, outcome: Result<Bytes, &str>) {
    let bytes = outcome.unwrap_or_else(|error| format!("-{error}").into());
    client.output.extend(bytes);
    client.output.extend(b"\r\n");
    if client.output.len() > MAX_OUTPUT {
        (client.output, client.is_closing) = (VecDeque::new(), true);
    }
}

/// Writes once, and returns what to watch for next, or `None` to close. WRITABLE is watched only
/// after a short write: a socket is nearly always writable, and would never let the loop sleep.
fn flush(client: &mut Client, mut socket: &TcpStream) -> Option<Interest> {
    if !client.output.is_empty() {
        match socket.write(client.output.as_slices().0) {
            Ok(count) => drop(client.output.drain(..count)),
            Err(error) if error.kind() == WouldBlock => {}
            Err(_) => return None,
        }
    }
    match (client.output.is_empty(), client.is_closing) {
        (true, false) => Some(Interest::READABLE),
        (false, false) => Some(Interest::READABLE | Interest::WRITABLE),
        (false, true) => Some(Interest::WRITABLE),
        (true, true) => None,
    }
}

/// The one place where replies leave and clients are closed.
fn before_sleep(el: &mut Loop, server: &mut Server) {
    for socket in server.to_flush.drain(..) {
        let fd = socket.as_raw_fd();
        let next = server.clients.get_mut(&fd).and_then(|c| flush(c, &socket));
        if next.is_none_or(|interest| el.set_interest(&fd, interest).is_err()) {
            el.delete_file_event(&fd, Interest::READABLE | Interest::WRITABLE);
            server.clients.remove(&fd);
        }
    }
}

/// Removes expired keys that nobody looks up: 1,000 at most, so that no client waits for long.
fn cron(el: &mut Loop, server: &mut Server, listener: RawFd) -> Next {
    let due = server.db.deadlines.range(..(Instant::now(), Bytes::new()));
    for (_, key) in due.take(1000).cloned().collect::<Vec<_>>() {
        server.db.remove(&key);
    }
    let _ = el.set_interest(&listener, Interest::READABLE);
    Next::After(Duration::from_millis(100))
}

/// A string goes with its length, so it may hold any bytes.
fn bulk(bytes: &[u8]) -> Bytes {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes].concat()
}

/// `SET key value [PX milliseconds]`
fn set(db: &mut Db, args: &[Bytes]) -> Outcome {
    let deadline = match &args[2..] {
        [] => None,
        [option, ms] if option.eq_ignore_ascii_case(b"PX") => {
            let ms: NonZeroU32 = number(ms).ok_or("ERR invalid expire time")?;
            Some(Instant::now() + Duration::from_millis(ms.get().into()))
        }
        _ => return Err("ERR syntax error"),
    };
    db.insert(&args[0], args[1].clone(), deadline)?;
    Ok("+OK".into())
}

fn get(db: &mut Db, args: &[Bytes]) -> Outcome {
    let entry = db.get(&args[0]);
    Ok(entry.map_or("$-1".into(), |(value, _)| bulk(value)))
}

fn del(db: &mut Db, args: &[Bytes]) -> Outcome {
    let count = u8::from(db.get(&args[0]).is_some());
    db.remove(&args[0]);
    Ok(format!(":{count}").into())
}

fn incr(db: &mut Db, args: &[Bytes]) -> Outcome {
    let (old, deadline) = db.get(&args[0]).cloned().unwrap_or(("0".into(), None));
    let new = number::<i64>(&old).and_then(|old| old.checked_add(1));
    let new = new.ok_or("ERR value is not an integer or out of range")?;
    db.insert(&args[0], new.to_string().into(), deadline)?;
    Ok(format!(":{new}").into())
}

/// The keyspace. Deadlines are also kept in order, so that cron finds what is due with no search.
#[derive(Default)]
struct Db {
    entries: HashMap<Bytes, (Bytes, Option<Instant>)>,
    deadlines: BTreeSet<(Instant, Bytes)>,
    /// An estimate: the keys, the values, and 128 bytes an entry.
    memory: usize,
}

impl Db {
    /// An expired key is hidden at once, however long cron takes to remove it.
    fn get(&self, key: &[u8]) -> Option<&(Bytes, Option<Instant>)> {
        let entry = self.entries.get(key);
        entry.filter(|(_, deadline)| deadline.is_none_or(|at| at > Instant::now()))
    }

    fn insert(&mut self, key: &[u8], value: Bytes, deadline: Option<Instant>) -> Outcome<()> {
        if self.memory > MAX_MEMORY {
            return Err("OOM command not allowed when used memory > 'maxmemory'.");
        }
        self.remove(key);
        self.memory += key.len() + value.len() + 128;
        self.deadlines.extend(deadline.map(|at| (at, key.to_vec())));
        self.entries.insert(key.to_vec(), (value, deadline));
        Ok(())
    }

    fn remove(&mut self, key: &[u8]) {
        if let Some((key, (value, deadline))) = self.entries.remove_entry(key) {
            self.memory -= key.len() + value.len() + 128;
            if let Some(deadline) = deadline {
                self.deadlines.remove(&(deadline, key));
            }
        }
    }
}
