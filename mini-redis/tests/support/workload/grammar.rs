//! A template for every data command. `template` explains the notation, and `words` the `$kinds`.

pub const FAMILIES: &[(&str, &str)] = &[
    ("strings", STRINGS),
    ("keys", KEYS),
    ("lists", LISTS),
    ("hashes", HASHES),
    ("sets", SETS),
    ("zsets", SORTED_SETS),
    ("bits", BITS),
    ("streams", STREAMS),
];

/// Mixed into any choice of families.
pub const COMMON: &str = "
    6 DEL {$key}
    1 SET $key $value
    2 PEXPIREAT $key $unix-milliseconds
    1 SELECT $db
    4 WATCH {$key}
    1 UNWATCH
";

const STRINGS: &str = "
    3 GET $string
    1 MGET {$string}
    1 GETDEL $string
    2 GETEX $string <PERSIST | EX $seconds | PX $milliseconds | EXAT $unix-seconds | PXAT $unix-milliseconds>
    1 GETSET $string $value
    3 SET $string ($value | $numeral | $float)
    4 SET $string $value <NX | XX | GET | KEEPTTL | EX $seconds | PX $milliseconds | EXAT $unix-seconds | PXAT $unix-milliseconds>
    1 SETNX $string $value
    1 SETEX $string $seconds $value
    1 PSETEX $string $milliseconds $value
    1 MSET {$string $value}
    1 MSETNX {$string $value}
    1 STRLEN $string
    3 APPEND $string $value
    2 GETRANGE $string $index $index
    1 SUBSTR $string $index $index
    2 SETRANGE $string $offset $value
    1 INCR $string
    1 DECR $string
    2 INCRBY $string $integer
    2 DECRBY $string $integer
    2 INCRBYFLOAT $string $float
    2 LCS $string $string <LEN | IDX | IDX | WITHMATCHLEN | MINMATCHLEN $count>
";

const KEYS: &str = "
    12 SET $string $value
    4 DEL {$key}
    4 UNLINK {$key}
    4 EXISTS {$key}
    4 TOUCH {$key}
    4 TYPE $key
    4 RENAME $key $key
    4 RENAMENX $key $key
    8 COPY $key $key <REPLACE | DB $db>
    4 MOVE $key $db
    4 RANDOMKEY
    4 KEYS $pattern
    8 SCAN $cursor <MATCH $pattern | COUNT $count | COUNT 100000 | TYPE $type>
    6 EXPIRE $key $seconds <NX | XX | GT | LT>
    6 PEXPIRE $key $milliseconds <NX | XX | GT | LT>
    6 EXPIREAT $key $unix-seconds <NX | XX | GT | LT>
    6 PEXPIREAT $key $unix-milliseconds <NX | XX | GT | LT>
    4 TTL $key
    4 PTTL $key
    4 EXPIRETIME $key
    4 PEXPIRETIME $key
    4 PERSIST $key
    4 DBSIZE
    2 SWAPDB $db $db
    1 FLUSHDB (SYNC | ASYNC | SYNC ASYNC | )
    1 FLUSHALL (SYNC | ASYNC | SYNC ASYNC | )
    2 OBJECT ENCODING $key
    2 OBJECT REFCOUNT $key
    2 OBJECT IDLETIME $key
";

const LISTS: &str = "
    5 LPUSH $list {$member ...}
    5 RPUSH $list {$member ...}
    1 LPUSHX $list {$member}
    1 RPUSHX $list {$member}
    2 LPOP $list [$count]
    2 RPOP $list [$count]
    1 LLEN $list
    2 LINDEX $list $index
    2 LSET $list $position $member
    3 LRANGE $list $index $index
    1 LTRIM $list ($index $index | 1 -2 | 0 $length)
    2 LREM $list $integer $member
    3 LINSERT $list (BEFORE | AFTER) $member $member
    3 LPOS $list $member <RANK $integer | COUNT $count | MAXLEN $count>
    2 LMOVE $list $list (LEFT | RIGHT) (LEFT | RIGHT)
    1 RPOPLPUSH $list $list
    1 LMPOP #list (LEFT | RIGHT) <COUNT $count>
    1 BLPOP {$list} $timeout
    1 BRPOP {$list} $timeout
    1 BLMOVE $list $list (LEFT | RIGHT) (LEFT | RIGHT) $timeout
    1 BRPOPLPUSH $list $list $timeout
    1 BLMPOP $timeout #list (LEFT | RIGHT) <COUNT $count>
";

const HASHES: &str = "
    4 HSET $hash {$member $value ...}
    2 HSET $hash $member ($numeral | $float)
    1 HMSET $hash {$member $value ...}
    1 HSETNX $hash $member $value
    2 HGET $hash $member
    1 HMGET $hash {$member}
    5 HDEL $hash {$member ...}
    1 HLEN $hash
    1 HSTRLEN $hash $member
    1 HEXISTS $hash $member
    1 HKEYS $hash
    1 HVALS $hash
    1 HGETALL $hash
    2 HINCRBY $hash $member $integer
    2 HINCRBYFLOAT $hash $member $float
    2 HRANDFIELD $hash [$draws [WITHVALUES]]
    2 HSCAN $hash $cursor <MATCH $pattern | COUNT $count | COUNT 100000 | NOVALUES>
    1 DEL $hash
";

const SETS: &str = "
    4 SADD $set {$member ...}
    4 SADD $set {$numeral ...}
    3 SREM $set {$member ...}
    1 SREM $set {$numeral ...}
    1 SCARD $set
    1 SISMEMBER $set $member
    1 SMISMEMBER $set {$member}
    1 SMEMBERS $set
    2 SMOVE $set $set $member
    2 SPOP $set [$count]
    2 SRANDMEMBER $set [$draws]
    1 SINTER {$set}
    1 SUNION {$set}
    1 SDIFF {$set}
    1 SINTERSTORE $set {$set}
    1 SUNIONSTORE $set {$set}
    1 SDIFFSTORE $set {$set}
    1 SINTERCARD #set <LIMIT $count>
    2 SSCAN $set $cursor <MATCH $pattern | COUNT $count | COUNT 100000>
";

const SORTED_SETS: &str = "
    10 ZADD $zset {$score $member ...}
    5 ZADD $zset <NX | XX | GT | LT | CH | INCR> ($score $member | {$score $member})
    3 ZADD $names {0 $member ...}
    2 ZINCRBY $zset $score $member
    2 ZREM $zset {$member ...}
    1 ZCARD $zset
    1 ZSCORE $zset $member
    1 ZMSCORE $zset {$member}
    1 ZRANK $zset $member [WITHSCORE]
    1 ZREVRANK $zset $member [WITHSCORE]
    1 ZCOUNT $zset $min $max
    1 ZLEXCOUNT $names $first $last
    2 ZRANGE $zset $index $index <REV | WITHSCORES | WITHSCORES | LIMIT $index $integer>
    2 ZRANGE $zset ($min $max BYSCORE | $max $min REV BYSCORE) <WITHSCORES | LIMIT $index $integer>
    2 ZRANGE $names ($first $last BYLEX | $last $first BYLEX REV) <LIMIT $index $integer | [WITHSCORES | BYSCORE | REV]>
    1 ZRANGESTORE $zset $zset ($index $index [REV] | $min $max BYSCORE | $max $min BYSCORE REV) [LIMIT $count $integer | [WITHSCORES]]
    1 ZRANGESTORE $zset $names ($first $last BYLEX | $last $first BYLEX REV) [LIMIT $count $integer]
    1 ZREVRANGE $zset $index $index [WITHSCORES | [REV | BYSCORE | LIMIT 0 1]]
    1 ZRANGEBYSCORE $zset $min $max <WITHSCORES | LIMIT $index $integer>
    1 ZREVRANGEBYSCORE $zset $max $min <WITHSCORES | LIMIT $index $integer>
    1 ZRANGEBYLEX $names $first $last <LIMIT $index $integer | [WITHSCORES]>
    1 ZREVRANGEBYLEX $names $last $first [LIMIT $index $integer]
    1 ZREMRANGEBYRANK $zset $index $index
    1 ZREMRANGEBYSCORE $zset $min $max
    1 ZREMRANGEBYLEX $names $first $last
    1 ZPOPMIN $zset [$count]
    1 ZPOPMAX $zset [$count]
    1 ZMPOP #zset (MIN | MAX) <COUNT $count>
    1 BZPOPMIN {$zset} $timeout
    1 BZPOPMAX {$zset} $timeout
    1 BZMPOP $timeout #zset (MIN | MAX) <COUNT $count>
    2 ZRANDMEMBER $zset [$draws [WITHSCORES]]
    1 ZUNION #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX) | WITHSCORES>
    1 ZINTER #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX) | WITHSCORES>
    1 ZDIFF #operand [WITHSCORES | [WEIGHTS =weight]]
    1 ZUNIONSTORE $zset #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX) | [WITHSCORES]>
    1 ZINTERSTORE $zset #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX)>
    1 ZDIFFSTORE $zset #operand
    1 ZINTERCARD #operand <LIMIT $count | [WITHSCORES]>
    2 ZSCAN $zset $cursor <MATCH $pattern | COUNT $count | COUNT 100000>
";

const BITS: &str = "
    1 SET $string $value
    1 GET $string
    4 SETBIT $string $bit-offset $bit
    2 GETBIT $string $bit-offset
    3 BITCOUNT $string [$index $index [BYTE] | $bit-index $bit-index BIT]
    4 BITPOS $string $bit [$index [$index [BYTE]] | $bit-index $bit-index BIT]
    2 BITOP (AND | OR | XOR | NOT) $string {$string}
    5 BITFIELD $string <GET $field-type $field-offset | [OVERFLOW (WRAP | SAT | FAIL)] (SET | INCRBY) $field-type $field-offset $field-value>
    1 BITFIELD_RO $string <GET $field-type $field-offset | [OVERFLOW SAT | SET u8 0 1]>
";

const STREAMS: &str = "
    16 XADD $stream $new-id {$member $value}
    3 XADD $stream <NOMKSTREAM | MAXLEN [= | ~] $length | MINID [= | ~] $id | MAXLEN ~ $length LIMIT $count> $new-id $member $value
    1 XADD $stream [NOMKSTREAM | MAXLEN $length] * {$member $value}
    1 XLEN $stream
    2 XRANGE $stream $from-id $to-id <COUNT $count>
    2 XREVRANGE $stream $to-id $from-id <COUNT $count>
    2 XDEL $stream {$id}
    2 XTRIM $stream (MAXLEN [= | ~] $length | MINID [= | ~] $id) [LIMIT $count | ]
    1 XSETID $stream ($id | $new-id) <ENTRIESADDED $total | MAXDELETEDID $id>
    2 XREAD [COUNT $count] STREAMS +stream =read-id
    1 XREAD [COUNT $count] BLOCK $block STREAMS +stream =read-id
    4 XGROUP CREATE $stream $group ($id | $ | 0) <MKSTREAM | ENTRIESREAD $length>
    1 XGROUP SETID $stream $group ($id | $ | 0) [ENTRIESREAD $length]
    1 XGROUP DESTROY $stream (g1 | $group)
    1 XGROUP CREATECONSUMER $stream $group $consumer
    1 XGROUP DELCONSUMER $stream $group $consumer
    6 XREADGROUP GROUP $group $consumer <COUNT $count | [NOACK]> STREAMS ($stream $unread-id | +stream =unread-id)
    1 XREADGROUP GROUP $group $consumer [COUNT $count] BLOCK $block STREAMS +stream =unread-id
    2 XACK $stream $group {$id}
    3 XPENDING $stream $group [[IDLE $idle] $from-id $to-id $count [$consumer]]
    3 XCLAIM $stream $group $consumer $idle {$id} <IDLE $age | TIME $past | RETRYCOUNT $count | FORCE | JUSTID | LASTID $id>
    3 XAUTOCLAIM $stream $group $consumer $idle $from-id <COUNT $count | JUSTID>
    2 XINFO STREAM $stream [FULL [COUNT $count]]
    2 XINFO GROUPS $stream
    1 XINFO CONSUMERS $stream $group
";
