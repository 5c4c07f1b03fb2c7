//! A recording as `perf record` stores it.

use super::options::*;
use super::recording::{Entry, Recording};
use super::records::*;
use crate::support::Workspace;
use std::collections::BTreeMap;
use std::fs;

const MAGIC: &[u8] = b"PERFILE2";
const HEADER_BYTES: u64 = 104;
const ATTRIBUTE_BYTES: u64 = 128;
const AUXTRACE_BYTES: u64 = 48;
const PMU_TYPE: u32 = 8;

/// The bits of the PMU's `config`.
const ON: u64 = 1 | 1 << 13;
const CYC: u64 = 1 << 1;
const MTC: u64 = 1 << 9;
const TSC: u64 = 1 << 10;
const NO_RETURN_COMPRESSION: u64 = 1 << 11;
const MTC_PERIOD_SHIFT: u64 = 14;

/// The features of the header.
const BUILD_IDS: u64 = 2;
const ARCHITECTURE: u64 = 6;
const CHUNK_INDEX: u64 = 18;

impl Recording<'_> {
    pub fn file(&self) -> Vec<u8> {
        let (ids_at, table_at, entry_bytes) = (HEADER_BYTES, HEADER_BYTES + 16, ATTRIBUTE_BYTES + 16);
        let data_at = table_at + 2 * entry_bytes;
        let (data, chunks) = self.data();
        let features = 1 << BUILD_IDS | 1 << ARCHITECTURE | 1 << CHUNK_INDEX;
        let mut file = MAGIC.to_vec();
        file.extend(words(&[
            HEADER_BYTES,
            entry_bytes,
            table_at,
            2 * entry_bytes,
            data_at,
            data.len() as u64,
        ]));
        file.extend(words(&[0, 0, features, 0, 0, 0, TRACE_ID, SIDEBAND_ID]));
        for (attributes, id_at) in self.attributes().into_iter().zip([ids_at, ids_at + 8]) {
            file.extend([attributes, words(&[id_at, 8])].concat());
        }
        file.extend(data);

        let mut index = vec![chunks.len() as u64];
        index.extend(chunks.iter().flat_map(|&at| [data_at + at as u64, AUXTRACE_BYTES]));
        let sections = [self.build_ids(), architecture(), words(&index)];
        let mut at = (file.len() + 16 * sections.len()) as u64;
        for section in &sections {
            file.extend(words(&[at, section.len() as u64]));
            at += section.len() as u64;
        }
        [file, sections.concat()].concat()
    }

    /// As from `perf record -o -`.
    pub fn pipe(&self) -> Vec<u8> {
        let mut pipe = [MAGIC, &words(&[16])].concat();
        for (attributes, id) in self.attributes().into_iter().zip([TRACE_ID, SIDEBAND_ID]) {
            pipe.extend(record(HEADER_ATTR, 0, &[attributes, words(&[id])].concat()));
        }
        pipe.extend(record(HEADER_FEATURE, 0, &[words(&[ARCHITECTURE]), architecture()].concat()));
        [pipe, self.data().0].concat()
    }

    /// Leaves the vDSO where `perf record` would, for a perf whose `HOME` is the workspace.
    pub fn fill_perf_cache(&self, workspace: &Workspace) {
        let vdso = self.run.mappings().find(|mapping| mapping.path == "[vdso]").unwrap();
        let id: String = vdso.binary.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = workspace.path(&format!(".debug/.build-id/{}", &id[..2]));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(&id[2..]), &self.run.vdso).unwrap();
    }

    /// The records, and where the AUXTRACE records are among them.
    fn data(&self) -> (Vec<u8>, Vec<usize>) {
        let (mut data, mut chunks) = (self.auxtrace_info(), Vec::new());
        for entry in &self.entries {
            match entry {
                Entry::Records(records) => data.extend(records),
                Entry::Chunk { stream: index, bytes, offset, tsc } => {
                    let (stream, size) = (&self.streams[*index], bytes.len().next_multiple_of(8));
                    let (tid, cpu) = match stream.tid {
                        Some(tid) => (tid, u32::MAX),
                        None if self.options.buffers == Buffers::CpuWide => (u32::MAX, *index as u32),
                        // perf names the program that it started, whoever ran.
                        None => (self.run.actions[0].0.tid, *index as u32),
                    };
                    chunks.push(data.len());
                    let fields = [size as u64, *offset as u64, *tsc, pair(*index as u32, tid), cpu.into()];
                    data.extend(record(AUXTRACE, 0, &words(&fields)));
                    data.extend(&stream.bytes[bytes.clone()]);
                    data.resize(data.len() + size - bytes.len(), 0);
                }
            }
        }
        (data, chunks)
    }

    fn auxtrace_info(&self) -> Vec<u8> {
        const INTEL_PT: u64 = 1;
        let (switches, is_per_cpu) = match self.options.buffers {
            Buffers::PerThread => (0, 0),
            Buffers::CpuWide => (3, 1),
            Buffers::PerCpu => (2, 1),
        };
        let clock = [TIME_SHIFT, TIME_MULTIPLIER, TIME_ZERO, 1];
        let modes =
            [TSC, NO_RETURN_COMPRESSION, switches, (!self.options.snapshots.is_empty()).into(), is_per_cpu];
        let timing = [MTC, 0xf << MTC_PERIOD_SHIFT, 2 * TICKS_PER_CRYSTAL, 2, CYC, NOMINAL_RATIO];
        let no_filter = [0];
        record(
            AUXTRACE_INFO,
            0,
            &words(&[&[INTEL_PT, PMU_TYPE.into()][..], &clock, &modes, &timing, &no_filter].concat()),
        )
    }

    /// Of the trace, and of the dummy event that has the sideband.
    fn attributes(&self) -> [Vec<u8>; 2] {
        let options = &self.options;
        let when = |condition: bool, bits: u64| if condition { bits } else { 0 };
        let is_per_cpu = options.buffers != Buffers::PerThread;
        let config = ON
            | when(options.timing >= Timing::Tsc, TSC)
            | when(options.timing >= Timing::Mtc, MTC | MTC_SHIFT << MTC_PERIOD_SHIFT)
            | when(options.timing >= Timing::Cyc, CYC)
            | when(!options.compresses_returns, NO_RETURN_COMPRESSION);
        // IP, TID and IDENTIFIER; TIME; CPU.
        let sample_type = 0b11 | 1 << 16 | when(options.timed_records, 1 << 2) | when(is_per_cpu, 1 << 7);
        // exclude_kernel, exclude_hv and sample_id_all.
        let common = 1 << 5 | 1 << 6 | 1 << 18;
        // mmap, comm, task and comm_exec; mmap2; context_switch.
        let sideband = 1 << 8
            | 1 << 9
            | 1 << 13
            | 1 << 24
            | when(!options.old_mmap, 1 << 23)
            | when(is_per_cpu, 1 << 26);
        let (software, dummy) = (1, 9);
        [(PMU_TYPE, config, common), (software, dummy, common | sideband)].map(|(kind, config, flags)| {
            let mut bytes = words(&[pair(kind, ATTRIBUTE_BYTES as u32), config, 1, sample_type, 0, flags]);
            bytes.resize(ATTRIBUTE_BYTES as usize, 0);
            bytes
        })
    }

    fn build_ids(&self) -> Vec<u8> {
        const HAS_LENGTH: u16 = 1 << 15;
        let files: BTreeMap<_, _> =
            self.run.mappings().map(|mapping| (&mapping.path, &mapping.binary.build_id)).collect();
        let entry = |(path, id): (&String, &Vec<u8>)| {
            let mut field = [0; 24];
            field[..id.len()].copy_from_slice(id);
            field[20] = id.len() as u8;
            record(0, MISC_USER | HAS_LENGTH, &[&u32::MAX.to_le_bytes()[..], &field, &text(path)].concat())
        };
        files.into_iter().flat_map(entry).collect()
    }
}

fn architecture() -> Vec<u8> {
    [&12_u32.to_le_bytes()[..], b"x86_64\0\0\0\0\0\0"].concat()
}
