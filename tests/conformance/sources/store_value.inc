.macro LOAD_VALUE register
  v_mov_b32 \register, VALUE
.endm
