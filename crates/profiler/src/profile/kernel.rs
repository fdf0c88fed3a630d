//! The names of the kernel's functions.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// Modules and BPF programs come and go, so the table is read again after this long if an address lies among them.
const MAX_AGE: Duration = Duration::from_secs(600);
/// The kernel gives no sizes, so an address belongs to the function before it if that is this near.
const MAX_FUNCTION_BYTES: u64 = 1 << 17;

/// A source of names for the kernel's addresses.
pub trait KernelNames: Send {
    /// The name of the function at an address.
    fn name(&mut self, address: u64) -> Option<String>;
}

/// The names in `/proc/kallsyms`, which every kernel has. The file is read when the first is asked for.
#[derive(Default)]
pub struct KernelTable(Option<KernelSymbols>);

impl KernelNames for KernelTable {
    fn name(&mut self, address: u64) -> Option<String> {
        self.0.take_if(|symbols| symbols.is_stale_for(address));
        self.0.get_or_insert_with(KernelSymbols::read).name(address).map(Into::into)
    }
}

struct Function {
    address: u64,
    /// Where its name lies in the text of all names.
    name_start: u32,
    name_end: u32,
}

/// The kernel's functions at one moment.
struct KernelSymbols {
    /// By rising address.
    functions: Vec<Function>,
    names: String,
    /// Where the kernel's own code ends.
    end_of_text: u64,
    read_at: Instant,
}

impl KernelSymbols {
    /// Reads the table. It is empty without the right to see the addresses.
    fn read() -> Self {
        let mut functions = Vec::new();
        let mut names = String::new();
        let mut end_of_text = u64::MAX;
        binnacle_linux::kernel::for_each_function(|address, name| {
            if address == 0 {
                return ControlFlow::Break(());
            }
            let name_start = names.len() as u32;
            names.push_str(name);
            functions.push(Function { address, name_start, name_end: names.len() as u32 });
            if name == "_etext" {
                end_of_text = address;
            }
            ControlFlow::Continue(())
        });
        functions.sort_by_key(|function| function.address);
        functions.shrink_to_fit();
        names.shrink_to_fit();
        Self { functions, names, end_of_text, read_at: Instant::now() }
    }

    /// Whether the table should be read again before it names an address.
    fn is_stale_for(&self, address: u64) -> bool {
        address > self.end_of_text && self.read_at.elapsed() > MAX_AGE
    }

    /// The name of the function at an address.
    fn name(&self, address: u64) -> Option<&str> {
        let function =
            self.functions[..self.functions.partition_point(|function| function.address <= address)].last()?;
        if address - function.address >= MAX_FUNCTION_BYTES {
            return None;
        }
        self.names.get(function.name_start as usize..function.name_end as usize)
    }
}
