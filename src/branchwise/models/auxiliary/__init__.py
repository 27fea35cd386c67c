"""The smaller English models that assist the embedded one. CTranslate2 runs them in this process."""
