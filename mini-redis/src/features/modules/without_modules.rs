//! What the rest of the server sees of modules when it is built without them.

use anyhow::ensure;

use crate::client::ClientId;
use crate::commands::row::Row;
use crate::commands::{Outcome, Report, Services, Session};
use crate::hooks::Loading;
use crate::resp::Reply;
use crate::server::{Loop, Server};
use crate::store::Event;

#[derive(Default)]
pub struct Modules {
    _none: (),
}

impl Modules {
    pub fn is_listening(&self) -> bool {
        false
    }

    pub fn key_changed(&mut self, _: usize, _: &[u8], _: Event) {}

    pub fn database_changed(&mut self, _: usize) {}

    pub fn blocked(&self) -> impl Iterator<Item = (ClientId, &[u8])> {
        std::iter::empty()
    }
}

pub fn load_configured(_: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    ensure!(
        server.config.modules.is_empty(),
        "loadmodule: this mini-redis was built without modules"
    );
    Ok(())
}

pub fn rows() -> Vec<Row> {
    Vec::new()
}

pub fn list(_: &Server, reply: &mut Reply) {
    reply.array(0);
}

pub fn info(_: &Server, _: &dyn Fn(&str) -> bool) -> Vec<Report> {
    Vec::new()
}

pub fn settings(_: &Server, _: &dyn Fn(&str, bool) -> bool) -> Vec<(String, Vec<u8>)> {
    Vec::new()
}

pub fn has_setting(_: &Server, _: &[u8]) -> bool {
    false
}

pub fn change_settings(
    session: &mut Session<'_>,
    _: &[[&[u8]; 2]],
    then: impl FnOnce(&mut Session<'_>) -> Outcome,
) -> Outcome {
    then(session)
}

/// There are no functions to list.
pub fn reference() -> String {
    String::new()
}

pub fn summary(_: &Server, _: &mut Report) {}
pub fn store_settings_in_config(_: &mut Server) {}
pub fn deliver(_: &mut Server, _: &mut dyn Services) {}
pub fn before_sleep(_: &mut Loop, _: &mut Server) {}
pub fn after_sleep(_: &mut Loop, _: &mut Server) {}
pub fn cron(_: &mut Loop, _: &mut Server) {}
pub fn stop(_: &mut Loop, _: &mut Server) {}
pub fn apply_config(_: &mut Server) {}
pub fn role_changed(_: &mut Server) {}
pub fn note_loading(_: &mut Server, _: Loading) {}
pub fn client_accepted(_: &mut Server, _: ClientId) {}
pub fn client_closed(_: &mut Server, _: ClientId) {}
pub fn recall_server() {}
