//! How far a replica has got with its master.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::File;
use std::time::{Duration, Instant};

use crate::client::{self, ClientId};
use crate::config::Master;
use crate::resp::{OwnedArgs, Parser};
use crate::server::Server;

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Link {
    pub master: Master,
    pub phase: Phase,
    /// The master is a client, from the connect on.
    pub client: Option<ClientId>,
    /// Reading from the master is paused until a script has ended, or the AOF works again.
    pub is_held: bool,
    /// When it last stopped being up, if it ever has been.
    pub down_since: Option<Instant>,
    /// Why it is not up.
    pub failure: Option<String>,
}

pub enum Phase {
    Waiting {
        until: Instant,
    },
    Connecting,
    Handshake(Handshake),
    Downloading(Download),
    Loading,
    /// The stream is flowing. While commands from it run, they borrow its bytes, so the `Incoming` is
    /// taken out for that long.
    Up(Option<Box<Incoming>>),
}

/// The questions that are not yet answered, of which the first has been asked.
pub type Handshake = VecDeque<(Question, Vec<String>)>;

#[derive(Clone, Copy)]
pub enum Question {
    Auth,
    Replconf,
    Psync,
}

pub struct Download {
    /// The history that the snapshot is from, and its offset.
    pub id: String,
    pub offset: u64,
    /// It has no name, so nothing is left behind.
    pub file: File,
    pub received: u64,
    /// Known once the header has come.
    pub ending: Option<Ending>,
}

pub enum Ending {
    After(u64),
    Mark([u8; 40]),
}

/// The stream from the first command that has not run.
#[derive(Default)]
pub struct Incoming {
    pub bytes: Vec<u8>,
    /// How many of them have gone into the parser or the transaction.
    pub parsed: usize,
    pub parser: Option<Box<Parser>>,
    pub transaction: Option<Vec<OwnedArgs>>,
}

impl Link {
    pub fn to(master: Master) -> Self {
        let until = Instant::now();
        Self {
            master,
            phase: Phase::Waiting { until },
            client: None,
            is_held: false,
            down_since: None,
            failure: None,
        }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.phase, Phase::Up(_))
    }
}

/// The link, if this client is its master. One that has been given up on is not.
pub fn link_of(server: &mut Server, client: ClientId) -> Option<&mut Link> {
    server
        .replication
        .link
        .as_mut()
        .filter(|link| link.client == Some(client))
}

/// Gives up on this connection to the master, and has cron make another.
pub fn fail_link(server: &mut Server, why: impl Display) {
    close_link(server);
    let Some(link) = &mut server.replication.link else {
        return;
    };
    let mut until = Instant::now();
    if link.is_up() {
        link.down_since = Some(until);
    } else {
        until += RETRY_AFTER;
    }
    link.phase = Phase::Waiting { until };
    // It may quote the master, and goes into a line of INFO.
    let why = format!("{why:#}").replace(char::is_control, " ");
    if link.failure.as_ref() != Some(&why) {
        log::warn!("The link to the master {} is down: {why}", link.master);
        link.failure = Some(why);
    }
}

pub fn close_link(server: &mut Server) {
    if let Some(client) = server
        .replication
        .link
        .as_mut()
        .and_then(|link| link.client.take())
    {
        client::kill(server, client);
    }
}
