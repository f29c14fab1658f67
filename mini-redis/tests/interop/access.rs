//! Users, CLIENT and tracking answer as Redis's do.

use mini_redis::commands::table;

use crate::programs::redis;
use crate::support::{Client, Server};

/// The same connection to each server.
struct Twins([Client; 2]);

impl Twins {
    fn connect(servers: &[Server; 2]) -> Self {
        Self(servers.each_ref().map(Server::client))
    }

    /// Describes how the replies differ, if they do. Pushes before a reply count as part of it.
    fn difference(&mut self, command: &str) -> Option<String> {
        let [ours, theirs] = self.0.each_mut().map(|client| {
            // ACL LIST spells this out where more patterns follow, so that its line loads again.
            let mut values = vec![client.call(command).to_string().replace("%RW~*", "~*")];
            while values.last().unwrap().starts_with(">[") {
                values.push(client.read().to_string());
            }
            values
        });
        (ours != theirs).then(|| format!("{command}\n  ours  {ours:?}\n  Redis {theirs:?}\n"))
    }

    #[track_caller]
    fn agree(&mut self, commands: impl IntoIterator<Item: AsRef<str>>) {
        let differences = commands
            .into_iter()
            .filter_map(|command| self.difference(command.as_ref()));
        let differences: String = differences.collect();
        assert!(differences.is_empty(), "\n{differences}");
    }
}

fn servers() -> [Server; 2] {
    [Server::start(&[]), redis(&[])]
}

#[test]
#[ignore = "needs Redis"]
fn random_rules_mean_the_same() {
    let rules = "on off nopass >a >b resetpass reset skip-sanitize-payload ~a* %R~a* %W~b %RW~c ~* \
        %R~* %W~* %RW~* resetkeys %X~a &c* &d allchannels resetchannels +get -GET +set +@read -@read +@write -@slow \
        +@pubsub +@all nocommands +config -config +config|get -config|set +select|1 -select +nope \
        +@geo -geoadd +config|get|x +get| (+get (~b +set) (&d +publish) clearselectors";
    let rules: Vec<_> = rules.split(' ').collect();
    let requests = [
        "GET a",
        "GET b",
        "SET a 1",
        "SET b 1",
        "SET b 1 GET",
        "MGET a c",
        "COPY a b",
        "STRLEN b",
        "CONFIG GET hz",
        "CONFIG SET hz 1",
        "SELECT 1",
        "SELECT 2",
        "PUBLISH d m",
        "SUBSCRIBE c1 d",
        "PSUBSCRIBE c*",
        "PSUBSCRIBE c1*",
        "AUTH x",
    ];
    let (servers, mut random) = (servers(), fastrand::Rng::with_seed(11));
    let mut twins = Twins::connect(&servers);
    twins.agree(["ACL SETUSER u"]);
    for _ in 0..1000 {
        let mut chosen = [(); 3].map(|()| *random.choice(&rules).unwrap());
        // In a selector a password is an error, in which Redis repeats it and we do not.
        chosen.sort_by_key(|rule| !rule.starts_with('>'));
        let chosen = chosen.join(" ");
        twins.agree([
            &format!("ACL SETUSER u {chosen}"),
            "ACL LIST",
            "ACL GETUSER u",
        ]);
        twins.agree(requests.map(|request| format!("ACL DRYRUN u {request}")));
    }
}

/// Each argument in turn is a key that three users may only read, only write, and not touch.
#[test]
#[ignore = "needs Redis"]
fn every_command_needs_the_same_access_to_its_keys() {
    let mut requests: Vec<String> = [
        "SET k v GET",
        "BITFIELD k GET u8 0",
        "BITFIELD k INCRBY u8 0 1",
        "XREAD COUNT 1 STREAMS 1 k 0 0",
        "XREADGROUP GROUP streams c STREAMS k >",
        "ZUNIONSTORE 1 2 1 k",
        "BLMPOP 0 2 1 k LEFT",
    ]
    .map(String::from)
    .into();
    for command in table::all()
        .iter()
        // Redis lacks DELIFEQ.
        .filter(|command| !command.keys.is_empty() && command.name != "delifeq")
    {
        let name_words = command.name.split('|').count();
        for count in (name_words..12)
            .filter(|&count| command.accepts(count))
            .take(3)
        {
            for place in name_words..count {
                let word = |index| if index == place { " k" } else { " 1" };
                let args: String = (name_words..count).map(word).collect();
                let request = command.name.replace('|', " ") + &args;
                // Where the number of keys is not a number, the command fails whatever the rules.
                let words: Vec<_> = request.split(' ').map(str::as_bytes).collect();
                if (command.keys.iter()).all(|spec| spec.keys.indexes(&words).is_some()) {
                    requests.push(request);
                }
            }
        }
    }
    let servers = servers();
    let mut twins = Twins::connect(&servers);
    for rule in ["%R~k", "%W~k", "~other"] {
        twins.agree([format!("ACL SETUSER u reset +@all ~1 {rule}")]);
        twins.agree(
            requests
                .iter()
                .map(|request| format!("ACL DRYRUN u {request}")),
        );
    }
}

#[test]
#[ignore = "needs Redis"]
fn errors_are_worded_the_same() {
    let commands = "AUTH x, AUTH a b, AUTH a b c, ACL CAT x, ACL CAT a b, ACL GENPASS 0, ACL GENPASS x, \
        ACL LOG x, ACL LOG -1, ACL LOG 1 2, ACL LOAD, ACL SAVE, ACL DELUSER default, ACL GETUSER x, \
        ACL DRYRUN x GET k, ACL DRYRUN default x, ACL DRYRUN default GET, ACL DRYRUN default CONFIG x, \
        CLIENT LIST TYPE x, CLIENT LIST TYPE master, CLIENT LIST ID x, CLIENT LIST ID, CLIENT KILL x, \
        CLIENT KILL ID 0, CLIENT KILL ID 999, CLIENT KILL TYPE x, CLIENT KILL USER x, \
        CLIENT KILL SKIPME x, CLIENT KILL MAXAGE x, CLIENT KILL MAXAGE 0, CLIENT KILL ID 1 ADDR, \
        CLIENT PAUSE x, CLIENT PAUSE -1, CLIENT PAUSE 1 x, CLIENT PAUSE 1 ALL x, CLIENT NO-EVICT x, \
        CLIENT NO-TOUCH x, CLIENT TRACKING x, CLIENT TRACKING ON x, CLIENT TRACKING ON REDIRECT 999, \
        CLIENT TRACKING ON PREFIX a, CLIENT TRACKING ON BCAST OPTIN, CLIENT TRACKING ON OPTIN OPTOUT, \
        CLIENT TRACKING ON BCAST PREFIX a PREFIX ab, CONFIG GET client-output-buffer-limit, \
        CONFIG SET client-output-buffer-limit x, CONFIG SET acl-pubsub-default x, CONFIG SET user x, \
        CONFIG SET requirepass pw, RESET, GET k, HELLO 3, EXEC, AUTH x, AUTH pw, ACL WHOAMI, \
        ACL SETUSER default resetkeys ~k resetchannels -ping, GET x, PING, PUBLISH c m, MULTI, GET k, \
        ACL SETUSER default -get, GET k, EXEC";
    let servers = servers();
    Twins::connect(&servers).agree(commands.split(", "));
}

#[test]
#[ignore = "needs Redis"]
fn random_use_of_tracking_brings_the_same_messages() {
    let steps = "GET a, GET b, MGET a c, EXISTS b, SET a 1, DEL b, CLIENT CACHING YES, CLIENT CACHING NO, \
        CLIENT TRACKINGINFO, CLIENT GETREDIR, other SET a 1, other SET b 1, other SET c 1, other DEL a, \
        other FLUSHDB, other RENAME a c";
    let steps: Vec<_> = steps.split(", ").collect();
    let mut random = fastrand::Rng::with_seed(13);
    for options in [
        "",
        "NOLOOP",
        "OPTIN",
        "OPTOUT",
        "BCAST",
        "BCAST NOLOOP PREFIX a PREFIX c",
    ] {
        let servers = servers();
        let [mut cache, mut other] = [(); 2].map(|()| Twins::connect(&servers));
        cache
            .0
            .iter_mut()
            .for_each(|client| client.check("HELLO 3 => {..."));
        cache.agree([format!("CLIENT TRACKING ON {options}")]);
        for _ in 0..1000 {
            let step = random.choice(&steps).unwrap();
            match step.strip_prefix("other ") {
                Some(command) => other.agree([command]),
                None => cache.agree([step]),
            }
        }
    }
}
