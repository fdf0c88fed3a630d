//! Puts custom resources through conversion, defaults, validation and rendering.
//!
//! None may panic, and what is written as YAML must read back the same.
#![no_main]

use binnacle_api::convert::convert;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_plan::render::{self, ResourceList, Surroundings};
use binnacle_plan::{Settings, admission};
use binnacle_yaml::{Dialect, Style};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let settings = Settings::default();
    for mut object in binnacle_yaml::documents(text).into_iter().flatten().map(|document| document.value) {
        let Some(kind) = Kind::named(object["kind"].text()) else { continue };
        let written = binnacle_yaml::write(&object, Style::MANIFEST);
        let read = binnacle_yaml::parse(&written, Dialect::Kubectl).expect("what is written is YAML");
        assert_eq!(binnacle_yaml::write(&read, Style::MANIFEST), written);
        convert(&mut object, "opentelemetry.io/v1alpha1");
        convert(&mut object, kind.api_version());
        admission::apply_defaults(kind, &mut object, &settings);
        admission::validate(kind, &object, None, &settings);
        drop(render::render(kind, &object, &ResourceList::default(), &settings, &Surroundings::default()));
    }
});
