//! DEBUG RELOAD and DEBUG LOADAOF.

use crate::commands::{Error, Outcome, Session, parse};
use crate::features::persistence::{self, Reload};
use crate::features::replication;

pub fn snapshot(session: &mut Session<'_>, words: &[&[u8]]) -> Outcome {
    let mut options = Reload {
        saves: true,
        keeps_data: false,
        merges: false,
    };
    for word in words {
        match &*parse::keyword(word) {
            b"NOSAVE" => options.saves = false,
            b"NOFLUSH" => options.keeps_data = true,
            b"MERGE" => options.merges = true,
            _ => {
                let text = "ERR DEBUG RELOAD only supports the MERGE, NOFLUSH and NOSAVE options.";
                return Err(Error::new(text));
            }
        }
    }
    persistence::reload_snapshot(session.server, options).map_err(|error| {
        log::warn!("DEBUG RELOAD has failed: {error:#}");
        Error::new("ERR Error trying to load the RDB dump, check server logs.")
    })?;
    if !options.saves {
        replication::resync_all(session.server);
    }
    Ok(())
}

pub fn aof(session: &mut Session<'_>) -> Outcome {
    persistence::reload_aof(session.services, session.server).map_err(|error| {
        log::warn!("DEBUG LOADAOF has failed: {error:#}");
        Error::new("ERR Error trying to load the AOF files, check server logs.")
    })
}
