//! A NodePolicy, or Koordinator's configuration. An error must name its file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let labels = [("pool".into(), "batch".into())].into();
    if let Err(error) = binnacle_qos::config::of_file("file", bytes.into(), &labels) {
        assert!(error.starts_with("file:"), "{error}");
    }
});
