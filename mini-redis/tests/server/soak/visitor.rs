//! One thread of the soak. It connects over and over, and each time does something else.

use std::io::Write;
use std::net::Shutdown;
use std::time::Duration;

use fastrand::Rng;
use socket2::SockRef;

use crate::support::workload::Workload;
use crate::support::{Client, encode, wait_until};

/// How many connections it leaves open and unread.
const MOST_STALLED: usize = 6;

/// What a client may have said before it stalls.
const STALLS: &[&str] = &[
    "SUBSCRIBE crowd",
    "PSUBSCRIBE __key* cr?wd",
    "SSUBSCRIBE crowd",
    "MONITOR",
    "HELLO 3\nCLIENT TRACKING ON BCAST PREFIX fill:",
    "HELLO 3\nCLIENT TRACKING ON\nMGET string:0 fill:1 fill:2",
    "WATCH string:0 fill:1\nMULTI\nSET queued 1",
    "BLPOP list:0 list:1 never 0\nPING",
    "BLMOVE never list:0 LEFT LEFT 1000",
    "XREAD BLOCK 0 STREAMS stream:0 never $ $",
    "WAIT 100 0",
    "PSYNC ? -1",
    "WAITAOF 1 100 0",
    "HSETEX fields PX 20 FIELDS 2 a 1 b 2",
    "PROBE.PUT blob bytes\nPROBE.TAKE never 100000",
    "PROBE.COUNT counted 3",
];

pub struct Visitor {
    port: u16,
    /// The port of another server, for MIGRATE.
    target: u16,
    /// A key and a channel that no other thread uses.
    own: String,
    random: Rng,
    workload: Workload,
    /// It stays, to push to, publish to and kill the others.
    partner: Client,
    /// With their ids.
    stalled: Vec<(Client, i64)>,
}

impl Visitor {
    pub fn new(port: u16, target: u16, seed: u64) -> Self {
        Self {
            port,
            target,
            own: format!("own:{seed}"),
            random: Rng::with_seed(seed),
            // Memory has to fill up.
            workload: Workload::new(seed).avoiding(&["FLUSHALL", "FLUSHDB"]),
            partner: Client::connect(port),
            stalled: Vec::new(),
        }
    }

    pub fn run(mut self, visits: u64) {
        for _ in 0..visits {
            let mut client = Client::connect(self.port);
            if self.random.u32(..10) == 0 {
                reset(client);
                continue;
            }
            let id = client.call("CLIENT ID").integer();
            match self.random.u32(..10) {
                0..2 => self.pipeline(&mut client),
                2 => self.workload.run(&mut client, 50),
                3..5 => self.block(&mut client, id),
                5 => self.subscribe(&mut client),
                _ => self.stall(&mut client),
            }
            self.stalled.push((client, id));
            if self.stalled.len() > MOST_STALLED {
                let index = self.random.usize(..self.stalled.len());
                let (client, id) = self.stalled.swap_remove(index);
                self.leave(client, id);
            }
        }
    }

    /// Mostly short, and now and then over 100 KB.
    fn text(&mut self) -> String {
        let longest = self.random.choice([20, 20, 2_000, 150_000]).unwrap();
        "x".repeat(self.random.usize(..longest))
    }

    /// Fills memory, and checks that the replies keep their order.
    fn pipeline(&mut self, client: &mut Client) {
        let (count, mut requests) = (self.random.u32(1..40), Vec::new());
        for index in 0..count {
            let key = format!("fill:{}", self.random.u32(..5_000));
            let lifetime = self.random.choice(["5", "1000000", "1000000"]).unwrap();
            requests.extend(encode(["SET", &key, &self.text(), "PX", lifetime]));
            requests.extend(encode(["ECHO", &index.to_string()]));
        }
        client.send_raw(&requests);
        for index in 0..count {
            // Stalled clients' replies can leave no room for any key.
            let reply = client.read();
            assert!(reply.text() == "OK" || reply.text().starts_with("OOM"));
            assert_eq!(client.read().text(), index.to_string());
        }
        client.call(r#"EVAL "return redis.call('GET', KEYS[1])" 1 fill:1"#);
    }

    /// The wait ends by a push, a timeout or CLIENT UNBLOCK, and then the next request runs.
    fn block(&mut self, client: &mut Client, id: i64) {
        let (key, times_out) = (format!("{}:{id}", self.own), self.random.u32(..3) == 0);
        let timeout = if times_out { "0.002" } else { "0" };
        client.check(&format!("BLPOP {key} {timeout}\nPING"));
        let mut is_served = false;
        if !times_out {
            wait_until("the client is blocked", || {
                let line = self.partner.call(&format!("CLIENT LIST ID {id}"));
                line.text().contains(" flags=b ")
            });
            is_served =
                self.random.bool() && !self.partner.call(&format!("RPUSH {key} item")).is_error();
            if !is_served {
                // A request that waits for a MIGRATE shows as blocked too, but cannot be unblocked.
                let unblock = format!("CLIENT UNBLOCK {id}");
                wait_until("it is unblocked", || {
                    self.partner.call(&unblock).integer() == 1
                });
            }
        }
        match is_served {
            true => client.check(&format!(r#"=> ["{key}", "item"]"#)),
            false => client.check("=> nil-array"),
        }
        client.check("=> +PONG");
    }

    /// It hears its own channel, while the stalled subscribers' messages pile up.
    fn subscribe(&mut self, client: &mut Client) {
        let reply = client.call(&format!("SUBSCRIBE {}", self.own));
        if reply.is_error() {
            // As for a key, there may be no room for a subscription.
            return assert!(reply.text().starts_with("OOM"), "{}", reply.text());
        }
        assert_eq!(reply.items()[1].text(), self.own);
        for _ in 0..self.random.u32(1..10) {
            let text = self.text();
            let publish = self.random.choice(["PUBLISH", "SPUBLISH"]).unwrap();
            self.partner.call_words([publish, "crowd", &text]).integer();
            self.partner.call_words(["PUBLISH", &self.own, &text]);
            assert_eq!(client.read().items()[2].text(), text);
        }
    }

    /// Starts something, and reads nothing more.
    fn stall(&mut self, client: &mut Client) {
        let requests = match self.random.u32(..7) {
            // More replies than the sockets hold, and at times more than the limit.
            0 => {
                let set = encode(["SET", &self.own, &"x".repeat(200_000)]);
                let get = encode(["GET", &self.own]);
                [set, get.repeat(self.random.usize(20..60))].concat()
            }
            1 => {
                let mut request = encode(["SET", "unfinished", &self.text()]);
                request.truncate(self.random.usize(..request.len()));
                request
            }
            2 => format!(
                "SET {0} v\nMIGRATE 127.0.0.1 {1} {0} 0 60000 REPLACE\n",
                self.own, self.target
            )
            .into(),
            _ => format!("{}\n", self.random.choice(STALLS).unwrap()).into(),
        };
        send_if_open(client, &requests);
    }

    fn leave(&mut self, client: Client, id: i64) {
        match self.random.u32(..7) {
            0 => send_if_open(&client, b"QUIT\r\n"),
            1 => send_if_open(&client, b"*1\r\nnot a request\r\n"),
            2 => _ = client.stream().shutdown(Shutdown::Write),
            3 => _ = self.partner.call(&format!("CLIENT KILL ID {id}")).integer(),
            _ => {}
        }
        if self.random.bool() {
            reset(client);
        }
    }
}

/// The server closes a connection that goes over a limit.
fn send_if_open(client: &Client, bytes: &[u8]) {
    let _ = client.stream().write_all(bytes);
}

/// Closes with a TCP reset.
fn reset(client: Client) {
    let socket = SockRef::from(client.stream());
    socket.set_linger(Some(Duration::ZERO)).unwrap();
}
