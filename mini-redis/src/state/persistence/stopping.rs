//! Making the data safe before the server stops.

use std::io;

use crate::config::Shutdown;
use crate::state::{Request, Server};

impl Server {
    /// Returns whether the server will stop. If the data cannot be made safe, it carries on.
    pub fn try_to_stop(&mut self, how: Shutdown) -> bool {
        // Half-loaded data must not replace the files that it comes from.
        if self.persistence.loading.is_none() && !self.persistence.is_stopping {
            self.cancel_job();
            let is_logged = self.complete_log().is_ok();
            let saves = how.saves.unwrap_or(!self.config.save.is_empty());
            let is_saved = !saves || self.save().is_ok();
            if !(is_logged && is_saved || how.is_forced) {
                log::warn!("Not shutting down, since that would lose data; SHUTDOWN FORCE would");
                return false;
            }
        }
        self.persistence.is_stopping = true;
        self.update_obstacle();
        self.requests.push(Request::Stop);
        true
    }

    fn complete_log(&mut self) -> io::Result<()> {
        let synced = self.sync_log();
        match &self.persistence.log {
            // In the middle of another command, a snapshot would hold half of it.
            Some(log) if !log.is_whole() && !self.journal.is_nested() => self.rewrite(),
            _ => synced,
        }
    }
}
