//! Parses the records that the BPF program sends. [`crate::abi`] has their layout.

use binnacle_linux::process::ProgramAddresses;
use zerocopy::{FromBytes, Immutable};

use crate::abi::{self, InterpretedFrame, Label, RecordHeader, SampleRecord};
use crate::bytes::c_text;
use crate::sample::{ProcessKey, Sample, Spent, Stack, User, Walk};

/// One record from the ring.
pub struct Record {
    /// When it happened, in nanoseconds on the monotonic clock.
    pub time: u64,
    /// What happened.
    pub event: Event,
}

/// What a record reports.
pub enum Event {
    /// A thread was sampled.
    Sample(Box<Sample>),
    /// A process has exited or run another program, and so maps none of the old program's files.
    ProgramEnd {
        /// The process.
        key: ProcessKey,
        /// The program that ended.
        exec_id: u64,
    },
    /// A process is gone, and no sample of it will follow.
    Exit(ProcessKey),
}

impl Record {
    /// Parses a record that is aligned to 8 bytes, as the ring's are. `None` if its tag is unknown or it is too short.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (header, _) = RecordHeader::ref_from_prefix(bytes).ok()?;
        let key = ProcessKey { pid: header.pid, start_time: header.start_time };
        let event = match header.tag {
            abi::RECORD_SAMPLE => Event::Sample(parse_sample(key, bytes)?.into()),
            abi::RECORD_PROGRAM_END => Event::ProgramEnd { key, exec_id: header.exec_id },
            abi::RECORD_EXIT => Event::Exit(key),
            _ => return None,
        };
        Some(Self { time: header.time, event })
    }
}

/// The sections of a sample that are still to be read.
struct Sections<'a>(&'a [u8]);

impl<'a> Sections<'a> {
    fn next<T: FromBytes + Immutable>(&mut self, count: u32) -> Option<&'a [T]> {
        let (items, rest) = <[T]>::ref_from_prefix_with_elems(self.0, count as usize).ok()?;
        self.0 = rest;
        Some(items)
    }
}

fn parse_sample(key: ProcessKey, bytes: &[u8]) -> Option<Sample> {
    let (raw, rest) = SampleRecord::ref_from_prefix(bytes).ok()?;
    let (sections, memory) = rest.split_at(rest.len().checked_sub(raw.stack_bytes as usize)?);
    let mut sections = Sections(sections);
    let registers: &[u64] = sections.next(raw.lengths.registers)?;
    let interpreted: &[InterpretedFrame] = sections.next(raw.lengths.interpreted_frames)?;
    let chain: &[u64] = sections.next(raw.lengths.user_frames)?;
    let kernel: &[u64] = sections.next(raw.lengths.kernel_frames)?;
    let goroutine: &[u64] = sections.next(raw.lengths.goroutine_frames)?;
    let labels: &[Label] = sections.next(raw.lengths.labels)?;
    let cgroup_v1: &[u8] = sections.next(raw.lengths.cgroup_v1)?;
    let cgroup_v2: &[u8] = sections.next(raw.lengths.cgroup_v2)?;

    let user = if raw.flags & abi::FOREIGN_ARCHITECTURE != 0 {
        User::Foreign
    } else if registers.is_empty() {
        User::None
    } else {
        User::Stack(Stack {
            registers: registers.try_into().ok()?,
            start: raw.stack_address,
            memory: memory.into(),
            unread_bytes: (raw.flags & abi::FROM_OUTSIDE != 0).then_some(raw.unread_stack_bytes),
            chain: chain.into(),
            goroutine: goroutine.into(),
            thread_pointer: raw.thread_pointer,
            has_own_layout: raw.flags & abi::INTERPRETER_KNOWN != 0,
            interpreted: interpreted.into(),
            walk: walk(raw.flags),
        })
    };
    Some(Sample {
        key,
        time: raw.header.time,
        spent: Spent { running: raw.running, blocked: raw.blocked, waiting: raw.waiting },
        exec_id: raw.header.exec_id,
        executable_pages: raw.executable_pages,
        mapping_changes: raw.mapping_changes,
        tid: raw.tid,
        parent: raw.parent,
        program: ProgramAddresses { start_code: raw.start_code, start_stack: raw.start_stack },
        process_name: c_text(&raw.process_name),
        thread_name: c_text(&raw.thread_name),
        cgroups: [cgroup_v1, cgroup_v2].into_iter().filter(|names| !names.is_empty()).map(cgroup_path).collect(),
        executable: raw.executable,
        labels: labels.iter().map(attribute).collect(),
        kernel: kernel.into(),
        user,
    })
}

/// Each attribute of ours has a dot in its key. A label with one gets a prefix, so that a program cannot pose as another pod.
fn attribute(label: &Label) -> (String, String) {
    let key = c_text(&label.key);
    (if key.contains('.') { format!("label.{key}") } else { key }, c_text(&label.value))
}

fn walk(flags: u32) -> Walk {
    if flags & abi::INTERPRETER_CUT_OFF != 0 {
        Walk::CutOff
    } else if flags & (abi::INTERPRETER_KNOWN | abi::INTERPRETER_GUESSED) != 0 {
        Walk::Whole
    } else {
        Walk::NotTried
    }
}

/// Joins names that are given from the leaf up. The root's name is empty or a slash, depending on the kernel.
fn cgroup_path(names: &[u8]) -> String {
    let from_root = names.rsplit(|byte| *byte == 0).filter(|name| !matches!(name, [] | [b'/']));
    format!("/{}", Vec::from_iter(from_root.map(c_text)).join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use zerocopy::IntoBytes;

    use super::*;
    use crate::abi::SectionLengths;
    use crate::arch::REGISTERS;

    const HEADER: RecordHeader = RecordHeader { tag: abi::RECORD_SAMPLE, pid: 7, time: 8, start_time: 9, exec_id: 10 };
    const KEY: ProcessKey = ProcessKey { pid: 7, start_time: 9 };

    fn parse(parts: &[&[u8]]) -> Option<Record> {
        let bytes = parts.concat();
        let mut words = vec![0u64; bytes.len().div_ceil(8)];
        let aligned = &mut words.as_mut_bytes()[..bytes.len()];
        aligned.copy_from_slice(&bytes);
        Record::parse(aligned)
    }

    fn sample_of(parts: &[&[u8]]) -> Option<Box<Sample>> {
        if let Event::Sample(sample) = parse(parts)?.event { Some(sample) } else { None }
    }

    #[test]
    fn a_bare_header_is_what_its_tag_says() {
        let with_tag = |tag| parse(&[RecordHeader { tag, ..HEADER }.as_bytes()]);
        assert!(matches!(with_tag(abi::RECORD_EXIT), Some(Record { time: 8, event: Event::Exit(KEY) })));
        let ended = with_tag(abi::RECORD_PROGRAM_END).unwrap().event;
        assert!(matches!(ended, Event::ProgramEnd { key: KEY, exec_id: 10 }));
        assert!(with_tag(abi::RECORD_SAMPLE).is_none() && with_tag(0).is_none());
    }

    #[test]
    fn each_section_of_a_sample_goes_to_its_field() {
        let (v1, v2) = (b"leaf\0parent\0/\0", b"\0");
        let lengths = SectionLengths {
            registers: REGISTERS as u32,
            interpreted_frames: 1,
            user_frames: 2,
            kernel_frames: 1,
            goroutine_frames: 1,
            labels: 1,
            cgroup_v1: v1.len() as u32,
            cgroup_v2: v2.len() as u32,
        };
        let flags = abi::INTERPRETER_KNOWN | abi::INTERPRETER_CUT_OFF;
        let raw =
            SampleRecord { header: HEADER, blocked: 3, flags, stack_bytes: 5, lengths, ..SampleRecord::default() };
        let frame = InterpretedFrame { code: 2, ..InterpretedFrame::default() };
        let (registers, addresses) = ([4u64; REGISTERS], [11u64, 12, 13, 14]);
        let mut label = Label::default();
        (label.key[0], label.key[1], label.value[0]) = (b'k', b'.', b'v');
        let parts = [
            raw.as_bytes(),
            registers.as_bytes(),
            frame.as_bytes(),
            addresses.as_bytes(),
            label.as_bytes(),
            v1,
            v2,
            b"..stack",
        ];

        let sample = sample_of(&parts).unwrap();
        assert_eq!((sample.key, sample.time, sample.spent.blocked), (KEY, 8, 3));
        assert_eq!(sample.kernel, [13]);
        assert_eq!(sample.cgroups, ["/parent/leaf", "/"]);
        let stack = sample.stack().unwrap();
        assert_eq!((stack.registers, stack.walk), (registers, Walk::CutOff));
        assert_eq!(stack.interpreted, [frame]);
        assert_eq!((&stack.chain[..], &stack.goroutine[..]), (&[11, 12][..], &[14][..]));
        assert_eq!(sample.labels, [("label.k.".into(), "v".into())].into());
        assert_eq!(stack.memory, b"stack");
    }

    #[test]
    fn a_sample_without_registers_has_no_stack() {
        let user =
            |flags| sample_of(&[SampleRecord { header: HEADER, flags, ..Default::default() }.as_bytes()]).unwrap().user;
        assert!(matches!(user(0), User::None));
        assert!(matches!(user(abi::FOREIGN_ARCHITECTURE), User::Foreign));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_record_gives_its_own_fields_and_no_more_of_a_stack_than_it_holds(
            pid: u32,
            stack_bytes in prop_oneof![0..200u32, any::<u32>()],
            kernel_frames in prop_oneof![0..8u32, any::<u32>()],
            tail in prop::collection::vec(any::<u8>(), 0..200),
            cut in 0..size_of::<SampleRecord>(),
        ) {
            let lengths = SectionLengths { registers: REGISTERS as u32, kernel_frames, ..SectionLengths::default() };
            let raw = SampleRecord { header: RecordHeader { pid, ..HEADER }, stack_bytes, lengths, ..Default::default() };
            prop_assert!(parse(&[&raw.as_bytes()[..cut]]).is_none());

            let sample = sample_of(&[raw.as_bytes(), [0u64; REGISTERS].as_bytes(), &tail]);
            prop_assert_eq!(sample.is_some(), 8 * kernel_frames as usize + stack_bytes as usize <= tail.len());
            if let Some(sample) = sample {
                prop_assert_eq!((sample.key.pid, sample.kernel.len()), (pid, kernel_frames as usize));
                prop_assert_eq!(&sample.stack().unwrap().memory, &tail[tail.len() - stack_bytes as usize..]);
            }
        }
    }
}
