//! DEBUG PROTOCOL: the samples on which client libraries test their parsers.

use crate::commands::{Error, Outcome, parse};
use crate::resp::{Protocol, Reply};

pub fn sample(reply: &mut Reply, name: &[u8]) -> Outcome {
    let is_resp3 = reply.protocol == Protocol::Resp3;
    match &*parse::keyword(name) {
        b"STRING" => reply.bulk("Hello World"),
        b"INTEGER" => reply.integer(12345),
        b"DOUBLE" => reply.double(3141.0 / 1000.0),
        b"BIGNUM" => reply.big_number(b"1234567999999999999999999999999999999"),
        b"NULL" => reply.null(),
        b"ARRAY" => {
            reply.array(3);
            (0..3).for_each(|number| reply.integer(number));
        }
        b"SET" => {
            reply.set(3);
            (0..3).for_each(|number| reply.integer(number));
        }
        b"MAP" => {
            reply.map(3);
            for number in 0..3 {
                reply.integer(number);
                reply.boolean(number == 1);
            }
        }
        b"ATTRIB" => {
            if is_resp3 {
                // No other reply has attributes.
                reply.raw(b"|1\r\n");
                reply.bulk("key-popularity");
                reply.array(2);
                reply.bulk("key:123");
                reply.integer(90);
            }
            reply.bulk("Some real reply following the attribute");
        }
        b"PUSH" if !is_resp3 => {
            return Err(Error::new("ERR RESP2 is not supported by this command"));
        }
        b"PUSH" => {
            reply.bulk("Some real reply following the push reply");
            reply.push(2);
            reply.bulk("server-cpu-usage");
            reply.integer(42);
        }
        b"VERBATIM" => reply.verbatim("This is a verbatim\nstring"),
        b"TRUE" => reply.boolean(true),
        b"FALSE" => reply.boolean(false),
        _ => {
            return Err(Error::new(
                "ERR Wrong protocol type name. Please use one of the following: \
                 string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false",
            ));
        }
    }
    Ok(())
}
