#![no_main]

use kind_config::{Source, Topology};

// A form feed separates layers.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let layers = bytes
        .splitn(3, |byte| *byte == b'\x0c')
        .map(|layer| Source::from_reader("layer", layer));
    kind_config_fuzz::generate(layers.fold(Topology::new(), Topology::layer));
});
