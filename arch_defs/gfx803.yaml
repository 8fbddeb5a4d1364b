architectures:
  gfx803:
    extends: gcn
    description: GCN 3 and 4 (Fiji, Polaris)
    elf_machine: 0x2a
    aliases:
      [Ellesmere, Baffin, RacerX, Polaris10, Polaris11, Tonga, Fiji, gfx800, gfx802, gfx804]
