//! The section on the databases.

use crate::commands::Report;
use crate::server::Server;

pub fn keyspace(server: &Server, report: &mut Report) {
    for (index, database) in server.keyspace.databases().iter().enumerate() {
        let (keys, expires) = (database.table().len(), database.expiring());
        let ttl = database
            .average_deadline()
            .map_or(0, |at| (at - server.now()).max(0));
        let hashes = database.hashes_with_deadlines();
        if keys > 0 {
            report.field(
                format_args!("db{index}"),
                format_args!("keys={keys},expires={expires},avg_ttl={ttl},subexpiry={hashes}"),
            );
        }
    }
}
