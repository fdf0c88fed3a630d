//! .NET 8 to 10. Its frames are on the native stack, and are linked by frame pointers.
//!
//! Both compiled and precompiled code lead to a row in the metadata of an assembly, which has the method's name.

mod compiled;
mod metadata;
mod native_format;
mod piece;
mod portable_executable;
mod precompiled;

use std::sync::Arc;

use binnacle_profile::Kind;

use self::compiled::{CompiledMethod, Identity, Version};
use self::metadata::Metadata;
use self::portable_executable::PortableExecutable;
use self::precompiled::{Owner, Precompiled};
use super::cache::{Cache, Weighed};
use super::function::Function;
use super::runtime_file::RuntimeFile;
use super::traits::{Attached, JitStep, Refusal};
use crate::arch::{FRAME_POINTER, INSTRUCTION_POINTER, Registers};
use crate::binary::{Point, Reach};
use crate::process::{Assembly, Place, Remote};
use crate::unwind::{Cursor, Thread};

/// Attaches to a .NET.
pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> {
    Ok(Box::new(Dotnet {
        version: Version::of(file.version()?.0).ok_or(Refusal::Unsupported)?,
        names: Names::default(),
        call_sites: Cache::default(),
        precompiled: Cache::default(),
        stub: Function::named(Kind::Dotnet, "[.NET stub]"),
        foreign: Function::named(Kind::Dotnet, "[generic method of another assembly]"),
        unread: Function::unread(".NET"),
    }))
}

/// An assembly's address, and its stamp, which tells it from a later one there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AssemblyKey {
    base: u64,
    stamp: u32,
}

impl AssemblyKey {
    fn of(image: &PortableExecutable) -> Self {
        Self { base: image.base, stamp: image.stamp }
    }
}

#[derive(Default)]
struct Names {
    metadata: Cache<AssemblyKey, Metadata>,
    /// By the method's row.
    methods: Cache<(AssemblyKey, u32), Arc<Function>>,
    generated: Cache<String, Arc<Function>>,
}

impl Names {
    /// The method in a row of an assembly. If its type's row is given, the metadata must agree.
    fn method(
        &mut self,
        image: &PortableExecutable,
        row: u32,
        owner: Option<u32>,
        memory: &Remote,
    ) -> Option<Arc<Function>> {
        let key = AssemblyKey::of(image);
        let read = || {
            let metadata = self.metadata.get_or_read(key, || Metadata::read(image, memory))?;
            let found_owner =
                metadata.owner_of(row, memory).filter(|found| owner.is_none_or(|owner| owner == *found))?;
            let name = format!("{}.{}", metadata.type_name(found_owner, memory)?, metadata.method_name(row, memory)?);
            Some(Arc::new(Function { kind: Kind::Dotnet, name, file: metadata.file_name(memory)? }))
        };
        self.methods.get_or_read((key, row), read).cloned()
    }

    fn of_compiled(&mut self, method: &CompiledMethod, version: &Version, memory: &Remote) -> Option<Arc<Function>> {
        match method.identity(version, memory)? {
            Identity::Generated(name) => Some(self.generated.named(Kind::Dotnet, &name)),
            Identity::InAssembly { base, row, owner } => {
                self.method(&PortableExecutable::read(base, memory)?, row, Some(owner), memory)
            }
        }
    }
}

/// The code of a method, as it was found.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Compiled(CompiledMethod),
    Precompiled { headers: u64, stamp: u32 },
}

/// The method at a place in the code.
#[derive(Clone)]
struct Site {
    origin: Origin,
    function: Arc<Function>,
    /// Whether this is a call in a method that leaves the frame pointer alone, as a small optimized one does.
    is_frameless: bool,
}

impl Site {
    /// Whether other code has taken its place.
    fn is_overwritten(&self, memory: &Remote) -> bool {
        match self.origin {
            Origin::Compiled(method) => method.is_overwritten(memory),
            Origin::Precompiled { headers, stamp } => {
                PortableExecutable::stamp_at(headers, memory).is_some_and(|now| now != stamp)
            }
        }
    }
}

impl Weighed for Site {
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// Why an address has no method.
enum Miss {
    Stub,
    Unread,
}

struct Dotnet {
    version: Version,
    names: Names,
    /// By the address of the call.
    call_sites: Cache<u64, Site>,
    precompiled: Cache<AssemblyKey, Precompiled>,
    stub: Arc<Function>,
    foreign: Arc<Function>,
    unread: Arc<Function>,
}

impl Dotnet {
    fn in_precompiled(&mut self, address: u64, assembly: &Assembly, memory: &Remote) -> Result<Site, Miss> {
        let image = PortableExecutable::of_mapping(assembly, memory).ok_or(Miss::Unread)?;
        let index = self.precompiled.get_or_read(AssemblyKey::of(&image), || Precompiled::read(&image, memory));
        let function = match index.ok_or(Miss::Unread)?.owner_of(address, memory).ok_or(Miss::Unread)? {
            Owner::Stub => self.stub.clone(),
            Owner::Foreign => self.foreign.clone(),
            Owner::Method { row } => self.names.method(&image, row, None, memory).ok_or(Miss::Unread)?,
        };
        Ok(Site {
            origin: Origin::Precompiled { headers: assembly.headers, stamp: image.stamp },
            function,
            is_frameless: false,
        })
    }

    fn in_compiled(&mut self, address: u64, thread: &Thread<'_>) -> Result<Site, Miss> {
        let memory = thread.memory;
        // Outside the known mappings, it may as well be in an assembly that has just been loaded.
        let miss = if thread.image.has_mapping_for(address) && !thread.is_gone() { Miss::Stub } else { Miss::Unread };
        let method = CompiledMethod::find(address, memory).ok_or(miss)?;
        let function = self.names.of_compiled(&method, &self.version, memory).ok_or(Miss::Unread)?;
        Ok(Site { origin: Origin::Compiled(method), function, is_frameless: false })
    }

    fn site_at(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Result<Site, Miss> {
        let (address, memory) = (cursor.point.address(), thread.memory);
        self.call_sites.forget_if(&address, |site| site.is_overwritten(memory));
        if let Some(site) = self.call_sites.get(&address) {
            return Ok(site.clone());
        }
        let mut site = match thread.image.assembly_at(address) {
            Some(assembly) => self.in_precompiled(address, assembly, memory)?,
            None => self.in_compiled(address, thread)?,
        };
        // A thread can be interrupted at any instruction, so only calls are worth keeping.
        if matches!(cursor.point, Point::Calling(_)) {
            let caller = thread.derived_caller(cursor, Reach::Function);
            site.is_frameless = caller.is_some_and(|caller| caller[FRAME_POINTER] == cursor.registers[FRAME_POINTER]);
            self.call_sites.insert(address, site.clone());
        }
        Ok(site)
    }

    /// Whether a caller seems to be another compilation of the same method.
    ///
    /// Code that has replaced a running method's shares that one's frame, and its frame pointer skips the real caller.
    fn may_be_replacement(&mut self, site: &Site, caller: &Registers, thread: &Thread<'_>) -> bool {
        let point = Point::Calling(thread.code_address(caller[INSTRUCTION_POINTER].unwrap_or(0)));
        let is_other_compilation =
            |other: Site| Arc::ptr_eq(&other.function, &site.function) && other.origin != site.origin;
        matches!(thread.image.likely_place(point.address()), Place::Generated)
            && self.site_at(&Cursor { point, registers: *caller }, thread).is_ok_and(is_other_compilation)
    }
}

impl Attached for Dotnet {
    fn step(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        let Place::Generated = thread.image.place(cursor.point.address()) else { return None };
        let site = self.site_at(cursor, thread);
        let linked = thread.linked_caller(cursor);
        let is_link_in_doubt = match (cursor.point, &site, &linked) {
            // A method that calls nothing has no frame, and neither has any method at its very start and end.
            (Point::Interrupted(_), ..) => true,
            (Point::Calling(_), Ok(site), _) if site.is_frameless => true,
            (Point::Calling(_), Ok(site), Some(linked)) => self.may_be_replacement(site, linked, thread),
            (Point::Calling(_), ..) => false,
        };
        let derived = if is_link_in_doubt { thread.derived_caller(cursor, Reach::Function) } else { None };
        let derived = derived.and_then(|caller| thread.checked(caller));
        let function = match &site {
            Ok(site) => &site.function,
            Err(Miss::Stub) => &self.stub,
            Err(Miss::Unread) => &self.unread,
        };
        Some(JitStep { caller: derived.or(linked), functions: vec![function.at(0)] })
    }

    fn cached_bytes(&self) -> usize {
        let Names { metadata, methods, generated } = &self.names;
        metadata.bytes() + methods.bytes() + generated.bytes() + self.call_sites.bytes() + self.precompiled.bytes()
    }
}
