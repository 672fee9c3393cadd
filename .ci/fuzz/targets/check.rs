#![no_main]

use kind_config::Source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kind_config_fuzz::check(&Source::from_reader(
    "kind.yaml",
    bytes
)));
