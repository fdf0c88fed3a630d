//! A process's executable mappings.

use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use binnacle_profile::Kind;

use crate::binary::{Binaries, Binary, Mapped};
use crate::in_use::InUse;

const MAPS_BYTES: u64 = 16 << 20;
const NEAR: u64 = 256 << 20;
const MOST_FILES: usize = 2048;

struct Mapping {
    range: Range<u64>,
    offset: u64,
    binary: InUse<Binary>,
}

#[derive(Default)]
pub struct Image {
    pub executable: String,
    /// In rising order.
    files: Vec<Mapping>,
    /// From the first to the last mapping that is executable and has no file of its own.
    generated: Range<u64>,
    /// Whose generated code that is.
    pub runtime: Option<Kind>,
    /// An address was asked for that no mapping holds.
    has_missed: AtomicBool,
}

pub enum Place<'a> {
    /// With the address in the ELF file.
    File(&'a Arc<Binary>, u64),
    Generated,
    Unknown,
}

/// The start of the code and of the stack, from the text of `/proc/PID/stat`.
fn program(stat: &[u8]) -> Option<[u64; 2]> {
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace();
    Some([fields.nth(23)?.parse().ok()?, fields.nth(1)?.parse().ok()?])
}

fn executable_mapping(line: &str) -> Option<Mapped<'_>> {
    let mut fields = line.splitn(6, ' ');
    let (range, permissions) = (fields.next()?.split_once('-')?, fields.next()?);
    let hex = |text| u64::from_str_radix(text, 16).ok();
    permissions.contains('x').then_some(())?;
    Some(Mapped {
        range: hex(range.0)?..hex(range.1)?,
        offset: hex(fields.next()?)?,
        device: fields.next()?,
        inode: fields.next()?.parse().ok()?,
        path: fields.next().unwrap_or_default().trim_start().trim_end_matches(" (deleted)"),
    })
}

fn runtime_of(path: &str) -> Option<Kind> {
    match path.rsplit('/').next()? {
        "libjvm.so" => Some(Kind::Jvm),
        "libcoreclr.so" => Some(Kind::Dotnet),
        name => (matches!(name, "node" | "nodejs") || name.starts_with("libnode.so")).then_some(Kind::V8js),
    }
}

impl Image {
    /// `None` unless the process still runs the program that was sampled.
    pub fn read(pid: u32, sampled: [u64; 2], binaries: &Binaries) -> Option<Self> {
        let is_same = || fs::read(format!("/proc/{pid}/stat")).is_ok_and(|stat| program(&stat) == Some(sampled));
        let mut maps = Vec::with_capacity(8192);
        File::open(format!("/proc/{pid}/maps")).ok()?.take(MAPS_BYTES).read_to_end(&mut maps).ok()?;
        if maps.is_empty() || !is_same() {
            return None;
        }
        let mut image = Self::default();
        for mapped in String::from_utf8_lossy(&maps).lines().filter_map(executable_mapping) {
            if mapped.range.contains(&sampled[0]) {
                image.executable = mapped.path.into();
            }
            image.runtime = image.runtime.or(runtime_of(mapped.path));
            let is_generated = mapped.inode == 0 && !mapped.path.starts_with("[v")
                || mapped.path.starts_with("/memfd:doublemapper")
                || mapped.path.ends_with(".dll");
            if is_generated {
                let start = if image.generated.is_empty() { mapped.range.start } else { image.generated.start };
                image.generated = start..mapped.range.end;
            } else if let Some(binary) = (image.files.len() < MOST_FILES).then(|| binaries.open(pid, &mapped)).flatten()
            {
                image.files.push(Mapping { range: mapped.range, offset: mapped.offset, binary });
            }
        }
        Some(image)
    }

    /// Whether the process generates code, or is about to.
    pub fn generates_code(&self) -> bool {
        !self.generated.is_empty() || self.runtime.is_some()
    }

    /// Whether this is a runtime that was read before its first generated code. The kernel reports no change for that
    /// mapping, since it is writable, so until the next read an unknown address is taken to be in it.
    fn awaits_generated_code(&self) -> bool {
        self.generated.is_empty() && self.runtime.is_some()
    }

    /// Whether it may be outdated, going by a sampled address and by those that were asked for before.
    pub(super) fn lacks(&self, address: u64) -> bool {
        self.has_missed.load(Ordering::Relaxed) || self.mapping(address).is_none() && !self.is_generated(address)
    }

    fn mapping(&self, address: u64) -> Option<&Mapping> {
        self.files
            .get(self.files.partition_point(|each| each.range.end <= address))
            .filter(|mapping| mapping.range.contains(&address))
    }

    /// A runtime grows its code by the page, more often than the mappings are read. So what is near counts too.
    fn is_generated(&self, address: u64) -> bool {
        !self.generated.is_empty()
            && (self.generated.start.saturating_sub(NEAR)..self.generated.end.saturating_add(NEAR)).contains(&address)
    }

    pub fn place(&self, address: u64) -> Place<'_> {
        match self.mapping(address) {
            Some(Mapping { range, offset, binary }) => {
                Place::File(binary, binary.address_at((address - range.start).wrapping_add(*offset)))
            }
            None if self.is_generated(address) => Place::Generated,
            None => {
                self.has_missed.store(true, Ordering::Relaxed);
                if self.awaits_generated_code() { Place::Generated } else { Place::Unknown }
            }
        }
    }

    /// Each file, with what to add to its addresses to get the process's.
    pub fn binaries(&self) -> impl Iterator<Item = (&Arc<Binary>, impl Fn() -> u64)> {
        self.files.iter().map(|Mapping { range, offset, binary }| {
            // The first page may start before its segment does; the last byte of the first page is within it.
            (&**binary, move || {
                range.start.wrapping_add(4095).wrapping_sub(binary.address_at(offset.wrapping_add(4095)))
            })
        })
    }
}
