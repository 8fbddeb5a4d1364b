architectures:
  gfx1030:
    extends: rdna2
    description: RDNA 2 (RX 6800, RX 6900 XT)
    elf_machine: 0x36
    aliases: ["10.3.0 Sienna_Cichlid 18"]
