//! Which words of a request must not be shown to anybody: in SLOWLOG, MONITOR or a log.

use crate::config::Directive;

/// Redis's, which tools may try to set whether or not this server has them.
const OTHER_SECRET_DIRECTIVES: [&str; 4] = [
    "masterauth",
    "masteruser",
    "tls-key-file-pass",
    "tls-client-key-file-pass",
];

/// A user's name counts too, since people type their password in its place.
pub fn is_secret(args: &[&[u8]], index: usize) -> bool {
    let is = |at: usize, word: &str| {
        (args.get(at)).is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
    };
    if is(0, "auth") {
        index >= 1
    } else if is(0, "hello") {
        (1..=2).any(|back| index > back && is(index - back, "auth"))
    } else if is(0, "acl") {
        index >= 2
            && ["setuser", "getuser", "deluser", "dryrun"]
                .iter()
                .any(|sub| is(1, sub))
    } else if is(0, "config") && is(1, "set") {
        index >= 3
            && (Directive::find(args[index - 1]).is_some_and(|directive| directive.is_secret)
                || OTHER_SECRET_DIRECTIVES
                    .iter()
                    .any(|name| is(index - 1, name)))
    } else {
        false
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exactly_the_secrets_are_hidden() {
        for (request, expected) in [
            ("AUTH pw", "AUTH *"),
            ("auth ann pw", "auth * *"),
            (
                "HELLO 3 SETNAME n Auth ann pw",
                "HELLO 3 SETNAME n Auth * *",
            ),
            (
                "HELLO 3 AUTH ann pw SETNAME n",
                "HELLO 3 AUTH * * SETNAME n",
            ),
            ("HELLO AUTH ann pw", "HELLO AUTH * *"),
            ("ACL setuser ann on >pw", "ACL setuser * * *"),
            ("ACL CAT read", "ACL CAT read"),
            (
                "CONFIG SET hz 5 RequirePass pw",
                "CONFIG SET hz 5 RequirePass *",
            ),
            ("CONFIG GET requirepass hz", "CONFIG GET requirepass hz"),
            ("SET auth pw", "SET auth pw"),
        ] {
            let args: Vec<_> = request.split(' ').map(str::as_bytes).collect();
            let shown = (request.split(' ').enumerate()).map(|(index, word)| {
                if super::is_secret(&args, index) {
                    "*"
                } else {
                    word
                }
            });
            assert_eq!(shown.collect::<Vec<_>>().join(" "), expected);
        }
    }
}
