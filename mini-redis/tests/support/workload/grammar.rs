//! A template for every data command. `template` explains the notation, and `words` the `$kinds`.

pub const FAMILIES: &[(&str, &str)] = &[
    ("strings", STRINGS),
    ("keys", KEYS),
    ("lists", LISTS),
    ("hashes", HASHES),
    ("deadlines", FIELD_DEADLINES),
    ("sets", SETS),
    ("zsets", SORTED_SETS),
    ("bits", BITS),
    ("streams", STREAMS),
    ("sort", SORT),
    ("hyperloglog", HYPERLOGLOG),
    ("geo", GEO),
    ("functions", FUNCTIONS),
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
    3 SET $string $value (IFEQ $value | IFNE $value | IFDEQ $digest | IFDNE $digest) <KEEPTTL | PXAT $unix-milliseconds | [NX | IFEQ $value]>
    1 SET $string $value (IFEQ | IFNE) $value GET
    1 DIGEST $string
    2 DELEX $string [IFEQ $value | IFNE $value | IFDEQ $digest | IFDNE $digest]
    2 MSETEX (1 $string $value | 2 $string $value $string $value | $count $string $value) <NX | XX | KEEPTTL | EXAT $unix-seconds | PXAT $unix-milliseconds>
    1 MSETEX 1 $string $value (EX $seconds | PX $milliseconds) [NX | XX]
    4 INCREX $string [BYINT $integer] <SATURATE | LBOUND $integer | UBOUND $integer> [PERSIST | EX $seconds | PX $milliseconds | EXAT $unix-seconds | PXAT $unix-milliseconds] [[ENX]]
    2 INCREX $string BYFLOAT $quarter <SATURATE | LBOUND $quarter | UBOUND $quarter> [PERSIST | PXAT $unix-milliseconds [ENX]]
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

const FIELD_DEADLINES: &str = "
    6 HSET $hash {$field $value ...}
    1 HDEL $hash {$field}
    1 HGETALL $hash
    1 HINCRBY $hash $field $integer
    1 HSETNX $hash $field $value
    2 HEXPIRE $hash $seconds [NX | XX] FIELDS #field
    2 HPEXPIRE $hash $milliseconds [NX | XX] FIELDS #field
    4 HEXPIREAT $hash $unix-seconds [NX | XX | GT | LT] FIELDS #field [[NX | GT]]
    4 HPEXPIREAT $hash $unix-milliseconds [NX | XX | GT | LT] FIELDS #field
    1 HPEXPIREAT $hash 1 [NX | XX | GT | LT] FIELDS #field
    1 HTTL $hash FIELDS #field
    1 HPTTL $hash FIELDS #field
    1 HEXPIRETIME $hash FIELDS #field
    2 HPEXPIRETIME $hash FIELDS #field
    2 HPERSIST $hash FIELDS #field
    2 HGETDEL $hash FIELDS #field
    4 HGETEX $hash [PERSIST | EX $seconds | PX $milliseconds | EXAT $unix-seconds | PXAT $unix-milliseconds | PXAT 1] FIELDS #field [[[PERSIST]]]
    6 HSETEX $hash [FNX | FXX] [KEEPTTL | EX $seconds | PX $milliseconds | EXAT $unix-seconds | PXAT $unix-milliseconds | PXAT 1] FIELDS (1 $field $value | 2 $field $value $field $value)
    1 COPY $hash $hash REPLACE
    1 RENAME $hash $hash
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
    1 ZUNION #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX | COUNT) | WITHSCORES>
    1 ZINTER #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX | COUNT) | WITHSCORES>
    1 ZDIFF #operand [WITHSCORES | [WEIGHTS =weight]]
    1 ZUNIONSTORE $zset #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX | COUNT) | [WITHSCORES]>
    1 ZINTERSTORE $zset #operand <WEIGHTS =weight | AGGREGATE (SUM | MIN | MAX | COUNT)>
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
    4 BITOP (AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE) $string {$string}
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
    2 XTRIM $stream (MAXLEN [=] $length | MINID $id) (KEEPREF | DELREF | ACKED) [[[ACKED]]]
    2 XADD $stream (KEEPREF | DELREF | ACKED) [MAXLEN $length | MINID $id] $new-id $member $value
    2 XDELEX $stream [KEEPREF | DELREF | ACKED] IDS #id [[[DELREF]]]
    3 XACKDEL $stream $group [KEEPREF | DELREF | ACKED] IDS #id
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

/// Redis leaves open the order of a set that is not sorted, and of items whose texts for BY tie.
const SORT: &str = "
    3 RPUSH sort:list {$numeral}
    1 RPUSH $list {$item}
    1 SADD $set {$item}
    1 ZADD $zset {$score $item}
    1 LTRIM sort:list 0 $length
    4 SET $weight-key ($numeral | $numeral | $float | $value)
    2 HSET $weight-key f $numeral
    1 DEL $weight-key
    6 SORT (sort:list | $list | $set | $zset) <ASC | DESC | ALPHA | LIMIT $index $integer | GET $get-pattern | STORE $list>
    6 SORT (sort:list | $list | $set | $zset) BY $by-pattern <DESC | LIMIT $index $integer | GET $get-pattern | STORE $list>
    2 SORT sort:list BY $by-pattern ALPHA <DESC | GET $get-pattern>
    2 SORT sort:list BY nosort <DESC | LIMIT $index $integer | GET $get-pattern>
    2 SORT ($list | $set | $zset) STORE $list BY nosort <DESC | LIMIT $index $integer | GET $get-pattern>
    2 SORT_RO (sort:list | $set) [BY $by-pattern] <DESC | LIMIT $index $integer | GET $get-pattern | [STORE $list]>
";

const HYPERLOGLOG: &str = "
    12 PFADD $hyperloglog {$element ...}
    1 PFADD $hyperloglog
    4 PFCOUNT $hyperloglog
    2 PFCOUNT {$hyperloglog}
    2 PFMERGE $hyperloglog [{$hyperloglog}]
    1 PFDEBUG (ENCODING | DECODE | ENCODING | DECODE | [TODENSE]) $hyperloglog
    2 DEL $hyperloglog
";

/// No two places are equally far from a third, so ASC and DESC leave only one order.
const GEO: &str = "
    8 GEOADD $map {$longitude $latitude $member ...}
    3 GEOADD $map <NX | XX | CH> {$longitude $latitude $member}
    1 ZREM $map {$member}
    2 GEOPOS $map [{$member}]
    2 GEOHASH $map [{$member}]
    2 GEODIST $map $member $member [$unit]
    6 GEOSEARCH $map (FROMMEMBER $member | FROMLONLAT $longitude $latitude) (BYRADIUS $distance $unit | BYBOX $distance $distance $unit) <ASC | DESC | COUNT $count> <WITHCOORD | WITHDIST | WITHHASH>
    1 GEOSEARCH $map <FROMMEMBER $member | FROMLONLAT $longitude $latitude | ANY> <BYRADIUS $distance $unit | BYBOX $distance $distance $unit | STOREDIST>
    1 GEOSEARCH $map FROMLONLAT $longitude $latitude BYRADIUS $distance $unit COUNT 100000 ANY [ASC]
    2 GEOSEARCHSTORE geo:found $map (FROMMEMBER $member | FROMLONLAT $longitude $latitude) (BYRADIUS $distance $unit | BYBOX $distance $distance $unit) <DESC | COUNT $count | STOREDIST | [WITHDIST]>
    2 GEORADIUS $map $longitude $latitude $distance $unit <ASC | DESC | COUNT $count> (<WITHCOORD | WITHDIST | WITHHASH> | (STORE | STOREDIST) geo:found [[WITHHASH]])
    1 GEORADIUS_RO $map $longitude $latitude $distance $unit <ASC | COUNT $count | [STORE geo:found]> <WITHCOORD | WITHDIST | WITHHASH>
    2 GEORADIUSBYMEMBER $map $member $distance $unit <ASC | DESC | COUNT $count> (<WITHCOORD | WITHDIST | WITHHASH> | (STORE | STOREDIST) geo:found)
    1 GEORADIUSBYMEMBER_RO $map $member $distance $unit <DESC | COUNT $count> <WITHCOORD | WITHDIST | WITHHASH>
";

const FUNCTIONS: &str = "
    6 FUNCTION LOAD [REPLACE] $library
    1 FUNCTION DELETE $library-name
    1 FUNCTION (STATS | KILL | FLUSH [SYNC | ASYNC] | STATS)
    2 FUNCTION LIST <WITHCODE | LIBRARYNAME $pattern>
    2 FUNCTION RESTORE $libraries [FLUSH | APPEND | REPLACE]
    12 FCALL $function #string [{$value}]
    4 FCALL_RO $function #string [{$value}]
";
