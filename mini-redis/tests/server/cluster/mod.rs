//! Redis Cluster, among nodes of our own. In a cluster of two masters, the first has the keys `b`
//! (slot 3300) and `c` (7365), and the second has `a` (15495).

mod bus;
mod failover;
mod files;
mod routing;
