//! Which words of a request must not be shown to anybody: in SLOWLOG, MONITOR or a log.

use crate::config::{Directive, Lacking};

/// A user's name counts too, since people type their password in its place. So does any word of
/// HELLO or CONFIG SET that is not known to be harmless, since the word before may be misspelt.
pub fn is_secret(args: &[&[u8]], index: usize) -> bool {
    let is = |at: usize, word: &str| {
        (args.get(at)).is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
    };
    if is(0, "auth") {
        index >= 1
    } else if is(0, "hello") {
        let follows_auth = (1..=2).any(|back| index > back && is(index - back, "auth"));
        let is_harmless = |at| is(at, "auth") || is(at, "setname") || is(at - 1, "setname");
        follows_auth || (index >= 2 && !is_harmless(index))
    } else if is(0, "migrate") {
        let follows = |back, word| index >= 6 + back && is(index - back, word);
        follows(1, "auth") || follows(1, "auth2") || follows(2, "auth2")
    } else if is(0, "acl") {
        index >= 2
            && ["setuser", "getuser", "deluser", "dryrun"]
                .iter()
                .any(|sub| is(1, sub))
    } else if is(0, "config") && is(1, "set") {
        match index {
            0 | 1 => false,
            _ if index.is_multiple_of(2) => {
                Directive::find(args[index]).is_none() && Lacking::find(args[index]).is_none()
            }
            _ => Directive::find(args[index - 1]).is_none_or(|directive| directive.is_secret),
        }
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
            ("HELLO 3 ann pw", "HELLO 3 * *"),
            ("CONFIG SET requirepas pw", "CONFIG SET * *"),
            ("CONFIG SET primaryauth pw", "CONFIG SET primaryauth *"),
            (
                "CONFIG SET requirepass my pw 2",
                "CONFIG SET requirepass * * *",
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
