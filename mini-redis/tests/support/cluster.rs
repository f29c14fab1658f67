//! The nodes of a Redis Cluster, and a client that writes to them through whatever happens.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{iter, process, thread};

use super::{Client, Disk, MINI_REDIS, PATIENCE, Server, Value, encode, wait_until};

/// The first of so many free ports. They are below those that the system hands out, so a node that
/// restarts finds its own still free.
pub fn reserve_ports(count: u16) -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    loop {
        let first =
            20_000 + ((process::id() * 997 + NEXT.fetch_add(count.into(), SeqCst)) % 12_000) as u16;
        if (first..first + count).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok()) {
            return first;
        }
    }
}

pub struct Node {
    pub id: String,
    pub port: u16,
    pub bus_port: u16,
    server: Option<Server>,
    pub disk: Disk,
    pub program: &'static str,
    flags: String,
}

impl Node {
    pub fn start(program: &'static str, flags: &str) -> Self {
        let port = reserve_ports(2);
        let flags = format!(
            "--cluster-enabled yes --cluster-node-timeout 2000 --repl-diskless-sync-delay 0 --port {port} --cluster-port {} {flags}",
            port + 1
        );
        let mut node = Self {
            id: String::new(),
            port,
            bus_port: port + 1,
            server: None,
            disk: Disk::empty(),
            program,
            flags,
        };
        node.restart();
        node.id = node.client().call("CLUSTER MYID").text().into();
        node
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    pub fn stop(&mut self) {
        self.client().send("SHUTDOWN SAVE");
        assert!(self.server.take().unwrap().wait_for_exit().success());
    }

    pub fn restart(&mut self) {
        self.kill();
        let mut server = self.disk.launch(&[self.program], &self.flags);
        server.port = self.port;
        self.server = Some(server);
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn client(&self) -> Client {
        Client::connect(self.port)
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Waits until the reply to `command` has `text` in it.
    #[track_caller]
    pub fn wait_for(&self, command: &str, text: &str) {
        wait_until(&format!("{command} has {text}"), || {
            self.client().call(command).to_string().contains(text)
        });
    }

    pub fn is_master(&self) -> bool {
        self.client().info("role") == "master"
    }

    /// Waits until the two know each other.
    pub fn meet(&self, other: &Self) {
        self.client().check(&format!(
            "CLUSTER MEET 127.0.0.1 {} {} => +OK",
            other.port, other.bus_port
        ));
        self.wait_for_node(other);
        other.wait_for_node(self);
    }

    fn wait_for_node(&self, other: &Self) {
        self.wait_for("CLUSTER NODES", &format!("{} 127.0.0.1", other.id));
    }

    pub fn follow(&self, master: &Self) {
        self.wait_for_node(master);
        let request = format!("CLUSTER REPLICATE {}", master.id);
        wait_until("it knows its master as one", || {
            !self.client().call(&request).is_error()
        });
        self.wait_for_copy_of(master);
    }

    pub fn wait_for_copy_of(&self, master: &Self) {
        let mut client = self.client();
        client.wait_for_info("role", "slave");
        client.wait_for_info("master_port", &master.port.to_string());
        client.wait_for_info("master_link_status", "up");
        master.wait_for(&format!("CLUSTER REPLICAS {}", master.id), &self.id);
    }

    /// CLUSTER FAILOVER, with any option.
    pub fn take_over(&self, option: &str) {
        self.client()
            .check(&format!("CLUSTER FAILOVER {option} => +OK"));
        self.client().wait_for_info("role", "master");
    }

    /// Each node's id, role and slots.
    fn view(&self) -> Vec<String> {
        let nodes = self.client().call("CLUSTER NODES");
        let line = |line: &str| {
            let words = Vec::from_iter(line.split(' '));
            let slots = words[8..].iter().filter(|word| !word.starts_with('['));
            format!(
                "{} {} {} {:?}",
                words[0],
                words[2].replace("myself,", ""),
                words[3],
                Vec::from_iter(slots)
            )
        };
        let mut lines = Vec::from_iter(nodes.text().lines().map(line));
        lines.sort();
        lines
    }
}

/// Waits until the running nodes are all up, and say the same of every node.
#[track_caller]
pub fn settle(nodes: &[Node]) {
    let running = Vec::from_iter(nodes.iter().filter(|node| node.server.is_some()));
    wait_until("the nodes agree", || {
        let first = running[0].view();
        let is_up = |node: &Node| {
            node.client()
                .call("CLUSTER INFO")
                .text()
                .contains("state:ok")
        };
        let is_well = |node: &Node| {
            first
                .iter()
                .any(|line| line.starts_with(&node.id) && !line.contains(",fail"))
        };
        running
            .iter()
            .all(|node| is_up(node) && is_well(node) && node.view() == first)
    });
}

/// The first `masters` share the slots evenly, and the others are their replicas in turn.
pub fn form(programs: &[&'static str], masters: usize, flags: &str) -> Vec<Node> {
    let nodes = Vec::from_iter(programs.iter().map(|program| Node::start(program, flags)));
    for (index, node) in nodes.iter().enumerate() {
        node.client()
            .check(&format!("CLUSTER SET-CONFIG-EPOCH {} => +OK", index + 1));
        if index < masters {
            let [first, next] = [index, index + 1].map(|it| it * 16_384 / masters);
            node.client().check(&format!(
                "CLUSTER ADDSLOTSRANGE {first} {} => +OK",
                next - 1
            ));
        }
    }
    nodes[1..].iter().for_each(|node| node.meet(&nodes[0]));
    for (index, node) in nodes.iter().enumerate().skip(masters) {
        node.follow(&nodes[index % masters]);
    }
    settle(&nodes);
    nodes
}

pub fn ours(count: usize, masters: usize, flags: &str) -> Vec<Node> {
    form(&vec![MINI_REDIS; count], masters, flags)
}

/// Moves one slot as redis-cli does.
pub fn move_slot(slot: u16, source: &Node, target: &Node) {
    let (mut from, mut to) = (source.client(), target.client());
    to.check(&format!(
        "CLUSTER SETSLOT {slot} IMPORTING {} => +OK",
        source.id
    ));
    from.check(&format!(
        "CLUSTER SETSLOT {slot} MIGRATING {} => +OK",
        target.id
    ));
    while let [key] = from
        .call(&format!("CLUSTER GETKEYSINSLOT {slot} 1"))
        .items()
    {
        from.check(&format!(
            "MIGRATE 127.0.0.1 {} {} 0 60000 => +OK",
            target.port,
            key.text()
        ));
    }
    let last_step = format!("CLUSTER SETSLOT {slot} NODE {} => +OK", target.id);
    [to, from]
        .iter_mut()
        .for_each(|client| client.check(&last_step));
}

const LISTS: u64 = 200;

/// Pushes 0, 1, 2 and so on, to many lists in turn, and follows redirections.
pub struct Writer {
    shared: Arc<Progress>,
    thread: Option<thread::JoinHandle<Router>>,
}

#[derive(Default)]
struct Progress {
    must_stop: AtomicBool,
    next: AtomicU64,
    /// The numbers whose connection broke before the answer.
    unanswered: Mutex<Vec<u64>>,
}

impl Writer {
    pub fn start(nodes: &[Node]) -> Self {
        let mut router = Router {
            ports: nodes.iter().map(|it| it.port).collect(),
            connections: BTreeMap::new(),
        };
        let shared = Arc::new(Progress::default());
        let progress = shared.clone();
        let thread = thread::spawn(move || {
            while !progress.must_stop.load(SeqCst) {
                let number = progress.next.load(SeqCst);
                match router.call(&format!("RPUSH list{} {number}", number % LISTS)) {
                    Some(reply) => assert!(!reply.is_error(), "{reply}"),
                    None => progress.unanswered.lock().unwrap().push(number),
                }
                progress.next.store(number + 1, SeqCst);
                // Not a wait for anything: it leaves the servers some of the processors.
                thread::sleep(Duration::from_millis(1));
            }
            router
        });
        let writer = Self {
            shared,
            thread: Some(thread),
        };
        writer.wait_for_more();
        writer
    }

    /// Waits until every list has been written to again.
    pub fn wait_for_more(&self) {
        let goal = self.shared.next.load(SeqCst) + LISTS;
        wait_until("more is written", || self.shared.next.load(SeqCst) >= goal);
    }

    /// Asserts that each acknowledged write is there just once.
    pub fn finish(mut self) {
        self.wait_for_more();
        self.shared.must_stop.store(true, SeqCst);
        let mut router = self.thread.take().unwrap().join().unwrap();
        let unanswered = self.shared.unanswered.lock().unwrap();
        let is_certain = |number: &u64| !unanswered.contains(number);
        for list in 0..LISTS {
            let read = iter::repeat_with(|| router.call(&format!("LRANGE list{list} 0 -1")))
                .flatten()
                .next()
                .unwrap();
            let found = read.items().iter().map(|item| item.text().parse().unwrap());
            let written = (list..self.shared.next.load(SeqCst)).step_by(LISTS as usize);
            assert_eq!(
                Vec::from_iter(found.filter(is_certain)),
                Vec::from_iter(written.filter(is_certain))
            );
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.must_stop.store(true, SeqCst);
    }
}

struct Router {
    ports: Vec<u16>,
    connections: BTreeMap<u16, BufReader<TcpStream>>,
}

impl Router {
    /// `None` if the connection broke while the request was on it.
    fn call(&mut self, request: &str) -> Option<Value> {
        let (mut redirection, mut outcome) = (None, None);
        wait_until("a node takes the request", || {
            for _ in 0..3 {
                let (port, is_asking) = redirection.take().unwrap_or_else(|| {
                    self.ports.rotate_left(1);
                    (self.ports[0], false)
                });
                if !self.connect(port) || (is_asking && self.exchange(port, "ASKING").is_none()) {
                    continue;
                }
                outcome = self.exchange(port, request);
                let text = outcome.as_ref().map(Value::to_string).unwrap_or_default();
                match text.split(' ').next() {
                    Some(code @ ("-MOVED" | "-ASK")) => {
                        let port = text.rsplit(':').next().unwrap().parse().unwrap();
                        self.ports
                            .extend(Some(port).filter(|port| !self.ports.contains(port)));
                        redirection = Some((port, code == "-ASK"));
                    }
                    Some("-CLUSTERDOWN" | "-LOADING") => return false,
                    _ => return true,
                }
            }
            false
        });
        outcome
    }

    fn connect(&mut self, port: u16) -> bool {
        if !self.connections.contains_key(&port)
            && let Ok(stream) = TcpStream::connect(("127.0.0.1", port))
        {
            stream.set_read_timeout(Some(PATIENCE)).unwrap();
            self.connections.insert(port, BufReader::new(stream));
        }
        self.connections.contains_key(&port)
    }

    fn exchange(&mut self, port: u16, request: &str) -> Option<Value> {
        let mut connection = self.connections.remove(&port)?;
        connection
            .get_mut()
            .write_all(&encode(request.split(' ')))
            .ok()?;
        let reply = Value::read(&mut connection).ok()?;
        self.connections.insert(port, connection);
        Some(reply)
    }
}
