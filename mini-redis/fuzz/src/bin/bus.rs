//! The program for the target of the same name.

#![cfg_attr(fuzzing, no_main)]

mini_redis_fuzz::program!(bus);
