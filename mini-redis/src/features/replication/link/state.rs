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
/// A full sync costs the master a fork. After this many in a row, each waits twice as long.
const PROMPT_FULL_SYNCS: u32 = 2;
/// The longest such wait. A link that stays up for as long starts the count again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Link {
    pub master: Master,
    pub phase: Phase,
    /// The master is a client, from the connect on.
    pub client: Option<ClientId>,
    /// Reading from the master is paused until a script has ended, or the AOF works again.
    pub is_held: bool,
    pub owes_ack: bool,
    /// When it last stopped being up, if it ever has been.
    pub down_since: Option<Instant>,
    /// When it last went up, if it ever has.
    pub up_since: Option<Instant>,
    /// How many full syncs have begun since one led to a link that lasted.
    pub full_syncs: u32,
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
            owes_ack: false,
            down_since: None,
            up_since: None,
            full_syncs: 0,
            failure: None,
        }
    }

    /// A link to another master. The data gets no fresher by that, and Sentinel must know how old it is.
    pub fn redirected_to(&self, master: Master) -> Self {
        let down_since = self.is_up().then(Instant::now).or(self.down_since);
        Self {
            down_since,
            ..Self::to(master)
        }
    }

    /// How long to leave the master alone after a failure in this phase.
    fn retry_after(&self) -> Duration {
        let doublings = self.full_syncs.saturating_sub(PROMPT_FULL_SYNCS);
        match self.phase {
            Phase::Downloading(_) | Phase::Loading | Phase::Up(_) if doublings > 0 => {
                LONGEST_WAIT.min(RETRY_AFTER * 2_u32.saturating_pow(doublings))
            }
            Phase::Up(_) => Duration::ZERO,
            _ => RETRY_AFTER,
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
    let now = Instant::now();
    if link.is_up() {
        link.down_since = Some(now);
        if link
            .up_since
            .is_some_and(|since| now - since >= LONGEST_WAIT)
        {
            link.full_syncs = 0;
        }
    }
    let until = now + link.retry_after();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_syncs_in_a_row_wait_ever_longer_and_a_master_that_is_away_does_not() {
        let mut link = Link::to(Master {
            host: "localhost".into(),
            port: 1,
        });
        let mut seconds = |phase, full_syncs| {
            (link.phase, link.full_syncs) = (phase, full_syncs);
            link.retry_after().as_secs()
        };
        let waits = [1, 2, 3, 4, 7, 8, u32::MAX].map(|count| seconds(Phase::Loading, count));
        assert_eq!(waits, [1, 1, 2, 4, 32, 60, 60]);
        assert_eq!([1, 4].map(|count| seconds(Phase::Up(None), count)), [0, 4]);
        assert_eq!(seconds(Phase::Connecting, 8), 1);
    }
}
