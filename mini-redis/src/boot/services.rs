//! What a running command can have done with the event loop.

use ae::Flags;

use super::reconfigure;
use crate::commands::{Rejection, Services};
use crate::config::Config;
use crate::features::io_threads;
use crate::pipeline::flush;
use crate::server::{Loop, Server};

impl Services for Loop {
    fn event_loop(&mut self) -> Option<&mut Loop> {
        Some(self)
    }

    fn turn_loop(&mut self, server: &mut Server) {
        let flags = Flags::FILE_EVENTS | Flags::DONT_WAIT;
        if let Err(error) = self.process_events(server, flags) {
            self.stop_with_error(error);
        }
        io_threads::catch_up(self, server);
        flush::flush(self, server);
    }

    fn run_deferred(&mut self, server: &mut Server) {
        server.run_deferred(self);
    }

    fn reconfigure(
        &mut self,
        server: &mut Server,
        config: Config,
        named: &[&'static str],
    ) -> Result<(), Rejection> {
        reconfigure::switch(self, server, config, named)
    }
}
