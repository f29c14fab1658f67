//! Command tips, which COMMAND INFO gives to the clients of a cluster and to proxies.

// Where to send a command, if not to the one node that has its keys.
pub const ALL_NODES: &str = "request_policy:all_nodes";
pub const ALL_SHARDS: &str = "request_policy:all_shards";
/// Split it by its keys' slots.
pub const MULTI_SHARD: &str = "request_policy:multi_shard";
pub const SPECIAL_REQUEST: &str = "request_policy:special";

// How to make one reply of the nodes' replies.
pub const ALL_SUCCEEDED: &str = "response_policy:all_succeeded";
pub const ONE_SUCCEEDED: &str = "response_policy:one_succeeded";
pub const AGG_SUM: &str = "response_policy:agg_sum";
pub const AGG_MIN: &str = "response_policy:agg_min";
pub const AGG_LOGICAL_AND: &str = "response_policy:agg_logical_and";
pub const SPECIAL_RESPONSE: &str = "response_policy:special";

// The same data may give another reply, or the same items in another order.
pub const NONDETERMINISTIC: &str = "nondeterministic_output";
pub const UNORDERED: &str = "nondeterministic_output_order";
