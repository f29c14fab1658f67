//! cjson, cmsgpack, bit and struct.

use super::*;

#[test]
fn cjson_encodes_and_decodes() {
    check(
        &mut start("").client(),
        r#"
        return cjson.encode{1, 1/3, 1e15, true, cjson.null, {}} => "[1,0.33333333333333,1e+15,true,null,{}]"
        return cjson.encode{a='/\1\200'} == '{"a":"\\/\\u0001\200"}' => 1
        return cjson.decode('{"a": [1, "\\ud83d\\ude00"]}').a => [1, "\xf0\x9f\x98\x80"]
        return cjson.decode('[1,]') => -ERR user_script:1: Expected value but found T_ARR_END at character 4 script...
        return cjson.encode{[1700000000000]=1} == '{"1700000000000":1}' => 1
        return cjson.encode{-0.0, 2^31, 0.0001, 0.00001, -12.5} => "[-0,2147483648,0.0001,1e-05,-12.5]"
        return cjson.encode{[11]=1} => -ERR user_script:1: Cannot serialise table: excessively sparse array...
        cjson.encode_number_precision(3) return cjson.encode(1/3) => "0.333"
        return cjson.encode_number_precision() => 14
    "#,
    );
}

#[test]
fn cmsgpack_packs_and_unpacks() {
    check(
        &mut start("").client(),
        r#"
        return cmsgpack.pack(1, -200, 1.5, {'a'}, {a=true}) => "\x01\xd1\xff8\xca?\xc0\x00\x00\x91\xa1a\x81\xa1a\xc3"
        return {cmsgpack.unpack(cmsgpack.pack(2^40, {1, {2}}))} => [1099511627776, [1, [2]]]
        return {cmsgpack.unpack_one('\1\2\3', 1)} => [2, 2]
        return cmsgpack.unpack('\221\255\255\255\255') => -ERR user_script:1: Missing bytes in input...
    "#,
    );
}

#[test]
fn bit_and_struct_work_on_bits_and_bytes() {
    check(
        &mut start("").client(),
        r#"
        return {bit.band(7, 3, 2), bit.rshift(-1, 28), bit.tobit(2^32 + 5), bit.tohex(255, -4)} => [2, 15, 5, "00FF"]
        return bit.tohex(65535, -2147483648) => "0000FFFF"
        return bit.bor(1, {}) => -ERR user_script:1: bad argument #2 to 'bor' (number expected, got table)...
        return struct.pack('>I2<hs', 1, -2, 'a') => "\x00\x01\xfe\xffa\x00"
        return {struct.unpack('dLc0', struct.pack('dLc0', 5, 2, 'ab'))} => [5, "ab", 19]
        return struct.unpack('Lc0', ('\255'):rep(8)) => -ERR user_script:1: bad argument #2 to 'unpack' (data string too short)...
    "#,
    );
}
