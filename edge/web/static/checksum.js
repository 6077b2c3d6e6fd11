// Telling files apart, as `scanning/uploads.py` does. Over plain HTTP there is no `crypto.subtle`.

const SAMPLES = 8;
const SAMPLE_BYTES = 8192;

const TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

function samples(file) {
  if (file.size <= SAMPLES * SAMPLE_BYTES) return file;
  const start = (at) => Math.floor(((file.size - SAMPLE_BYTES) * at) / (SAMPLES - 1));
  return new Blob(Array.from({ length: SAMPLES }, (_, at) => file.slice(start(at), start(at) + SAMPLE_BYTES)));
}

// The CRC-32 of samples of the file, or null if it cannot be opened.
export async function checksum(file) {
  const buffer = await samples(file).arrayBuffer().catch(() => null);
  if (!buffer) return null;
  let crc = ~0;
  for (const byte of new Uint8Array(buffer)) crc = TABLE[(crc ^ byte) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}
