//! The commands that are not on data, in the notation of the tests' workload, and some scripts.
//!
//! No command that is missing here is ever sent.

pub const FAMILIES: &[(&str, &str)] = &[
    ("transactions", TRANSACTIONS),
    ("waiting", WAITING),
    ("pubsub", PUBSUB),
    ("clients", CLIENTS),
    ("settings", SETTINGS),
    ("access", ACCESS),
    ("reports", REPORTS),
];

const TRANSACTIONS: &str = "
    4 MULTI
    6 EXEC
    1 DISCARD
    2 WATCH {$key}
    1 UNWATCH
    2 SELECT $db
    1 DUMP $key
    1 RESTORE $key $count $value <REPLACE | ABSTTL | IDLETIME $count | FREQ $count>
    1 SCRIPT LOAD (return | $value)
    1 SCRIPT EXISTS {$value}
    1 SCRIPT FLUSH [SYNC | ASYNC]
    1 SCRIPT KILL
    1 EVALSHA 63143b6f8007b98c53ca2149822777b3566f9241 #key {$value}
    1 EVAL_RO (return | $value) #key
";

const WAITING: &str = "
    1 BLPOP {$list} 0
    1 BLMOVE $list $list (LEFT | RIGHT) (LEFT | RIGHT) 0
    1 BLMPOP 100 #list (LEFT | RIGHT) [COUNT $count]
    1 BZPOPMIN {$zset} 0
    1 BZMPOP 0 #zset (MIN | MAX) [COUNT $count]
    1 XREAD BLOCK 0 STREAMS +stream =read-id
    1 XREADGROUP GROUP $group $consumer BLOCK 0 STREAMS +stream =unread-id
    1 WAIT $bit $count
    2 CLIENT UNBLOCK $count [TIMEOUT | ERROR]
    1 CLIENT PAUSE (0 | 1 | 100000 WRITE)
    2 CLIENT UNPAUSE
    3 PEXPIRE $key (1 | 2)
";

const PUBSUB: &str = "
    2 SUBSCRIBE {$member | __redis__:invalidate | __keyevent@0__:del}
    2 PSUBSCRIBE {$pattern}
    1 SSUBSCRIBE {$member}
    2 UNSUBSCRIBE <$member>
    2 PUNSUBSCRIBE <$pattern>
    1 SUNSUBSCRIBE <$member>
    3 PUBLISH $member $value
    1 SPUBLISH $member $value
    1 PUBSUB CHANNELS [$pattern]
    1 PUBSUB SHARDCHANNELS [$pattern]
    1 PUBSUB NUMSUB <$member>
    1 PUBSUB SHARDNUMSUB <$member>
    1 PUBSUB NUMPAT
";

const CLIENTS: &str = "
    4 HELLO [(2 | 3 | 3) <AUTH $consumer secret | SETNAME $value>]
    2 RESET
    1 QUIT
    1 PING [$value]
    1 ECHO $value
    1 MONITOR
    1 CLIENT ID
    1 CLIENT SETNAME $value
    1 CLIENT GETNAME
    1 CLIENT SETINFO (LIB-NAME | LIB-VER) $value
    1 CLIENT REPLY (ON | OFF | SKIP)
    1 CLIENT NO-EVICT (ON | OFF)
    1 CLIENT NO-TOUCH (ON | OFF)
    1 CLIENT INFO
    1 CLIENT LIST [TYPE (normal | pubsub | replica) | ID {$count}]
    1 CLIENT KILL <ID $count | TYPE (normal | pubsub) | USER $consumer | SKIPME (yes | no) | MAXAGE $count | ADDR $value>
    5 CLIENT TRACKING (ON | ON | OFF) <REDIRECT $count | BCAST | BCAST PREFIX (s | $key) | OPTIN | OPTOUT | NOLOOP>
    1 CLIENT CACHING (YES | NO)
    1 CLIENT GETREDIR
    1 CLIENT TRACKINGINFO
";

/// No directive that is missing here is ever set.
pub const SETTINGS: &str = "
    2 CONFIG SET ( hash-max-listpack-entries | set-max-listpack-entries | set-max-intset-entries | zset-max-listpack-entries ) $count
    1 CONFIG SET ( hash-max-listpack-value | set-max-listpack-value | zset-max-listpack-value ) $count
    1 CONFIG SET ( stream-node-max-entries | stream-node-max-bytes | list-max-listpack-size ) $integer
    2 CONFIG SET notify-keyspace-events (KEA | KEAnm | Ex)
    2 CONFIG SET maxmemory-policy (allkeys-lru | allkeys-lfu | allkeys-random | volatile-lru | volatile-lfu | volatile-ttl)
    1 CONFIG SET ( lfu-log-factor | lfu-decay-time | maxmemory-samples | acllog-max-len | tracking-table-max-keys ) $count
    1 CONFIG SET slowlog-log-slower-than 0 slowlog-max-len $count
    1 CONFIG SET ( latency-monitor-threshold | latency-tracking-info-percentiles ) $count
    1 CONFIG SET rdbcompression (yes | no)
    1 CONFIG GET {$pattern}
    1 CONFIG RESETSTAT
";

const ACCESS: &str = "
    4 ACL SETUSER $consumer on nopass {allkeys | allchannels | allcommands | nocommands | -@write | -get | -client | ~s* | %R~l* | %W~*:0 | &a* | reset | off | $value}
    3 AUTH [$consumer] secret
    1 ACL DELUSER {$consumer}
    1 ACL GETUSER $consumer
    1 ACL LIST
    1 ACL USERS
    1 ACL WHOAMI
    1 ACL CAT [read | $value]
    1 ACL GENPASS [$count]
    1 ACL DRYRUN $consumer (GET | LMPOP | XREAD | ZUNIONSTORE | EVAL | PUBLISH) {$count | $key | STREAMS}
    1 ACL LOG [$count | RESET]
";

const REPORTS: &str = "
    1 INFO [everything | $value]
    1 ROLE
    1 TIME
    1 LASTSAVE
    1 COMMAND INFO {get | xinfo | $value}
    1 COMMAND DOCS {get | xinfo | $value}
    1 COMMAND LIST FILTERBY (PATTERN $pattern | ACLCAT stream | MODULE $value)
    2 COMMAND GETKEYS (MSET | LMPOP | XREAD | ZUNIONSTORE | EVAL | BLMPOP) {$count | $key | STREAMS}
    1 COMMAND GETKEYSANDFLAGS (SET | LMOVE | XREADGROUP | ZINTERCARD) {$count | $key | STREAMS}
    2 MEMORY USAGE $key [SAMPLES $count]
    1 MEMORY STATS
    1 OBJECT FREQ $key
    1 SLOWLOG GET [$integer]
    1 SLOWLOG RESET
    1 LATENCY LATEST
    1 LATENCY HISTORY command
    1 LATENCY HISTOGRAM <get | client | $value>
    1 LATENCY RESET <command>
    1 LATENCY DOCTOR
";

/// Each runs the command in its arguments.
pub const CALLERS: &[&str] = &[
    "return redis.call(unpack(ARGV))",
    "redis.setresp(3) redis.pcall(unpack(ARGV)) return redis.pcall(unpack(ARGV))",
    "local reply = redis.pcall(unpack(ARGV))
     return {cmsgpack.unpack(cmsgpack.pack(reply)), cjson.decode(cjson.encode(reply))}",
];

/// Each takes two words and a number, and soon ends.
pub const LIBRARY_CALLS: &[&str] = &[
    "return cjson.encode(cjson.decode(ARGV[1] .. ARGV[2]))",
    "return cmsgpack.pack(cmsgpack.unpack(ARGV[1] .. ARGV[2]))",
    "return {struct.unpack(ARGV[1], ARGV[2], ARGV[3])}",
    "return struct.pack(ARGV[1], ARGV[3], ARGV[2], ARGV[3])",
    "return struct.size(ARGV[1])",
    "return {string.find(ARGV[1]:sub(1, 8), ARGV[2], ARGV[3])}",
    "return {string.gsub(ARGV[1]:sub(1, 8), ARGV[2], ARGV[1], ARGV[3])}",
    "return {string.gmatch(ARGV[1]:sub(1, 8), ARGV[2])()}",
    "return string.format(ARGV[1], ARGV[3], ARGV[2])",
    "return {bit.tohex(ARGV[3], ARGV[1]), bit.rol(ARGV[3], ARGV[3])}",
    "return {{ok = ARGV[1]}, {err = ARGV[2]}, {double = tonumber(ARGV[3])}, {big_number = ARGV[1]}}",
    "return {verbatim_string = {format = ARGV[1], string = ARGV[2]}}",
    "return redis.error_reply(ARGV[1])",
    "error(ARGV[1], ARGV[3])",
    "return redis.acl_check_cmd(unpack(ARGV))",
];
